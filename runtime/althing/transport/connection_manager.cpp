#include "althing/transport/connection_manager.hpp"

#include "althing/transport/handshake.hpp"

namespace althing::detail {

namespace {

constexpr timespan voter_tick_interval = 500ms;

/// As many as fit a hello. Only with etcd can there be more.
constexpr int max_announced_voters = 32;

pb::Hello introduction(const node_context& node, const transport_plan& plan) {
  pb::Hello hello;
  hello.set_protocol_version(protocol_version);
  *hello.mutable_node() = node.self;
  hello.set_incarnation(node.incarnation.value);
  hello.set_role(node.role);
  // Peers are dialed on their own lanes, so this is the lane of an uplink.
  hello.set_lane(node.role == pb::VOTER ? pb::ENLIST : pb::CONTROL);
  hello.set_directory(plan.directory);
  for (const auto& voter : plan.voters)
    *hello.add_voters() = voter;
  if (plan.charter) {
    *hello.mutable_charter() = *plan.charter;
    hello.set_cluster(plan.charter->cluster());
  }
  return hello;
}

pb::Lane lane_for(const pb::Frame& frame) {
  auto is_bulk
    = frame.raft().has_append() || frame.raft().has_snapshot_chunk()
      || (frame.petition().has_append() && !frame.petition().vital());
  return is_bulk ? pb::BULK : pb::CONTROL;
}

bool may_send(const link& guest, const pb::Frame& frame) {
  if (is_direct(guest.lane))
    return frame.has_mail() && frame.mail().receipts().empty();
  if (is_between_voters(guest.role, guest.lane))
    return frame.has_raft() || frame.has_beat() || frame.has_petition()
           || frame.has_verdict();
  return frame.has_requests();
}

bool is_caller(const link& guest) {
  return !is_direct(guest.lane) && !is_between_voters(guest.role, guest.lane);
}

} // namespace

switchboard::switchboard(const node_context& node, const transport_plan& plan,
                         socket_layer& sockets, routes& actors)
  : node_(node), routes_(actors), own_(introduction(node, plan)),
    endpoints_(plan.endpoints),
    connections_(node, sockets, *this, plan.credentials), peers_(node) {
  peers_.set_voters(plan.voters);
  if (node.role != pb::VOTER || (!plan.charter && !endpoints_.empty()))
    uplink_.emplace(node, endpoints_);
}

instant switchboard::run() {
  connections_.flush();
  auto next = connections_.tick(uplink_ ? uplink_dialer::tick_interval
                                        : voter_tick_interval);
  if (uplink_)
    next = std::min(next, uplink_->run(connections_, own_));
  if (node_.role == pb::VOTER) {
    look_after_peers();
    next = std::min(next, peers_.run(connections_, own_));
  }
  connections_.flush();
  return next;
}

void switchboard::look_after_peers() {
  if (node_.now() < look_after_peers_at_)
    return;
  look_after_peers_at_ = node_.now() + voter_tick_interval / 2;
  for (const auto& [id, guest] : guests_)
    if (is_between_voters(guest->role, guest->lane))
      peers_.keep(guest->name);
  node_.stats->reached.set(peers_.reached());
}

void switchboard::send_to_peer(const std::string& name,
                               const pb::Frame& frame) {
  connections_.send(peers_.route(name, lane_for(frame)), frame);
}

void switchboard::open_line(link_id id, pb::Lane lane,
                            const std::string& address) {
  auto hello = own_;
  hello.set_lane(lane);
  hello.clear_directory();
  hello.clear_charter();
  direct_lines_[id] = {lane};
  connections_.dial(id, address, hello);
}

void switchboard::close_line(link_id id) {
  if (direct_lines_.erase(id) > 0)
    connections_.close(id);
}

void switchboard::on_founded(const pb::Charter& charter) {
  *own_.mutable_charter() = charter;
  own_.set_cluster(charter.cluster());
  peers_.hurry({});
}

void switchboard::on_voters(const voter_roll& roll) {
  peers_.set_voters(roll.voters);
  removed_ = {roll.removed.begin(), roll.removed.end()};
  pb::VoterList voters;
  for (const auto& voter : roll.voters)
    if (voters.voters_size() < max_announced_voters)
      *voters.add_voters() = voter;
  if (!roll.must_enlist) {
    end_uplink();
  } else if (!uplink_) {
    // It may be the only voter, and at an address that no list has.
    auto endpoints = endpoints_;
    endpoints.push_back(node_.self.address());
    uplink_.emplace(node_, std::move(endpoints));
  }
  announce_voters(voters);
}

/// A caller that knew only voters that have gone could never come back.
void switchboard::announce_voters(const pb::VoterList& voters) {
  if (voters.voters().empty())
    return;
  if (uplink_)
    uplink_->replace_learned(voters);
  pb::Frame frame;
  *frame.mutable_voters()->mutable_voters() = own_.voters();
  if (frame.voters().SerializeAsString() == voters.SerializeAsString())
    return;
  *own_.mutable_voters() = voters.voters();
  *frame.mutable_voters() = voters;
  for (const auto& [id, guest] : guests_)
    if (is_caller(*guest))
      connections_.send(id, frame);
}

void switchboard::end_uplink() {
  if (!uplink_)
    return;
  uplink_->close_all(connections_);
  uplink_.reset();
  uplink_link_.reset();
  routes_.uplink_changed(nullptr);
}

void switchboard::on_view(const pb::ClusterView& view) {
  own_.set_has_leader(view.has_leader());
  if (node_.role != pb::VOTER && own_.cluster() == 0)
    own_.set_cluster(view.cluster());
}

void switchboard::on_frame(link_id id, pb::Frame&& frame, charge_ptr cost) {
  // A later release may add kinds of frames that can be done without.
  if (frame.body_case() == pb::Frame::BODY_NOT_SET)
    return;
  link_ptr from;
  if (auto found = guests_.find(id); found != guests_.end()) {
    if (may_send(*found->second, frame))
      from = found->second;
  } else if (auto line = direct_lines_.find(id); line != direct_lines_.end()) {
    if (frame.has_mail() && frame.mail().letters().empty())
      from = line->second.link;
  } else if (uplink_ && uplink_->current() == id) {
    if (frame.has_voters()) {
      if (node_.role != pb::VOTER)
        announce_voters(frame.voters());
      return;
    }
    if (frame.has_replies() || frame.has_view())
      from = uplink_link_;
  }
  if (from)
    routes_.deliver(std::move(from), std::move(frame), std::move(cost));
  else
    hang_up(id);
}

void switchboard::hang_up(link_id id) {
  connections_.close(id);
  on_lost(id);
}

void switchboard::on_lost(link_id id) {
  if (auto gone = guests_.extract(id)) {
    const auto& guest = *gone.mapped();
    worker_addresses_.erase(id);
    if (is_caller(guest))
      routes_.caller_closed(id);
    else if (!is_direct(guest.lane))
      routes_.peer_lost(guest.name);
  } else if (auto line = direct_lines_.extract(id)) {
    routes_.line_changed(line.mapped().lane, id, nullptr);
  } else if (auto* slot = peers_.find(id)) {
    if (slot->is_established)
      routes_.peer_lost(slot->peer.name());
    peer_dialer::on_lost(*slot);
    node_.stats->reached.set(peers_.reached());
  } else if (uplink_) {
    if (uplink_->current() == id) {
      uplink_link_.reset();
      routes_.uplink_changed(nullptr);
    }
    uplink_->on_lost(id);
  }
}

} // namespace althing::detail
