#include "althing/transport/switchboard.hpp"

#include "althing/transport/handshake.hpp"

namespace althing::detail {

namespace {

constexpr timespan voter_tick_interval = 500ms;

pb::Hello introduction(const node_context& node, const transport_plan& plan) {
  pb::Hello hello;
  hello.set_protocol_version(protocol_version);
  *hello.mutable_node() = node.self;
  hello.set_incarnation(node.incarnation.value);
  hello.set_role(node.role);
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
  auto is_bulk = frame.raft().has_append() || frame.raft().has_snapshot_chunk()
                 || frame.petition().has_append();
  return is_bulk ? pb::BULK : pb::CONTROL;
}

bool may_send(const link& guest, const pb::Frame& frame) {
  if (is_direct(guest.lane))
    return frame.has_mail() && frame.mail().receipts().empty();
  if (guest.role != pb::VOTER)
    return frame.has_requests();
  return frame.has_raft() || frame.has_petition() || frame.has_verdict();
}

} // namespace

switchboard::switchboard(const node_context& node, const transport_plan& plan,
                         socket_layer& sockets, routes& actors)
  : node_(node), routes_(actors), own_(introduction(node, plan)),
    lines_(node, sockets, *this), peers_(node, own_) {
  if (node.role != pb::VOTER)
    uplink_.emplace(node, plan.endpoints);
}

instant switchboard::run() {
  lines_.flush();
  auto next
    = lines_.tick(uplink_ ? uplink_dialer::tick_interval : voter_tick_interval);
  next = std::min(next, uplink_ ? uplink_->run(lines_, own_)
                                : peers_.run(lines_, own_));
  lines_.flush();
  return next;
}

void switchboard::send_to_peer(const std::string& name,
                               const pb::Frame& frame) {
  lines_.send(peers_.route(name, lane_for(frame)), frame);
}

void switchboard::open_line(link_id id, pb::Lane lane,
                            const std::string& address) {
  auto hello = own_;
  hello.set_lane(lane);
  hello.clear_directory();
  hello.clear_charter();
  direct_lines_[id] = {lane};
  lines_.dial(id, address, hello);
}

void switchboard::close_line(link_id id) {
  if (direct_lines_.erase(id) > 0)
    lines_.close(id);
}

void switchboard::on_line_answer(link_id id, const pb::Hello& answer) {
  if (refuse_host(own_, answer)) {
    hang_up(id);
    return;
  }
  auto& line = direct_lines_.at(id);
  line.link = establish(id, answer, line.lane, max_frame_bytes);
  routes_.line_changed(line.lane, id, line.link);
}

void switchboard::on_founded(const pb::Charter& charter) {
  *own_.mutable_charter() = charter;
  own_.set_cluster(charter.cluster());
  peers_.hurry({});
}

void switchboard::on_view(const pb::ClusterView& view) {
  own_.set_has_leader(view.has_leader());
  if (uplink_ && own_.cluster() == 0)
    own_.set_cluster(view.cluster());
}

void switchboard::on_hello(link_id id, const pb::Hello& hello) {
  if (auto* slot = peers_.find(id))
    on_peer_answer(*slot, hello);
  else if (uplink_ && uplink_->address_of(id) != nullptr)
    on_uplink_answer(id, hello);
  else if (direct_lines_.contains(id))
    on_line_answer(id, hello);
  else
    on_guest(id, hello);
}

void switchboard::on_guest(link_id id, const pb::Hello& hello) {
  auto is_peer = hello.role() == pb::VOTER && !is_direct(hello.lane());
  auto answer = own_;
  if (!is_peer) {
    answer.clear_directory();
    answer.clear_charter();
  }
  auto reason = refuse_guest(own_, hello);
  answer.set_refusal(reason.value_or(""));
  lines_.greet(id, answer);
  if (is_peer)
    on_voter_guest(hello);
  if (reason) {
    lines_.close(id);
    return;
  }
  auto link = guests_[id]
    = establish(id, hello, hello.lane(),
                is_peer ? max_frame_bytes : max_request_frame_bytes);
  if (is_peer) {
    routes_.peer_met(hello, false);
    routes_.peer_linked(link->name);
  } else if (!is_direct(link->lane)) {
    routes_.caller_opened(link);
    return;
  }
  drop_earlier_guests(*link);
}

void switchboard::drop_earlier_guests(const link& latest) {
  std::vector<link_id> outdated;
  for (const auto& [id, other] : guests_) {
    if (id == latest.id || other->name != latest.name
        || other->role != latest.role)
      continue;
    // What is still to be read of a line must not overtake the next one.
    auto is_replaced = is_direct(latest.lane) && other->lane == latest.lane
                       && other->incarnation == latest.incarnation;
    auto is_from_earlier_run
      = !is_direct(latest.lane) && other->incarnation != latest.incarnation;
    if (is_replaced || is_from_earlier_run)
      outdated.push_back(id);
  }
  for (auto id : outdated)
    hang_up(id);
}

void switchboard::on_voter_guest(const pb::Hello& hello) {
  const auto& name = hello.node().name();
  auto is_listed
    = std::any_of(own_.voters().begin(), own_.voters().end(),
                  [&name](const auto& voter) { return voter.name() == name; });
  // Only news is a reason to dial back, or two voters would never rest.
  auto current = std::pair{hello.incarnation(), hello.cluster()};
  if (is_listed && std::exchange(introductions_[name], current) != current)
    peers_.hurry(name);
}

void switchboard::on_peer_answer(peer_dialer::slot& slot,
                                 const pb::Hello& answer) {
  auto reason = refuse_host(own_, answer);
  auto is_expected = answer.protocol_version() == protocol_version
                     && answer.role() == pb::VOTER
                     && answer.node().name() == slot.peer.name();
  if (is_expected)
    routes_.peer_met(answer, true);
  else if (answer.protocol_version() == protocol_version)
    reason = "it is not the voter " + slot.peer.name();
  if (reason) {
    // Refusals are how the founders get to know each other.
    if (!is_expected || (own_.cluster() != 0 && answer.cluster() != 0))
      complain(slot.peer.address(), *reason);
    hang_up(slot.connection);
    return;
  }
  complaints_.erase(slot.peer.address());
  lines_.establish(slot.connection, max_hello_bytes);
  slot.is_established = true;
  routes_.peer_linked(slot.peer.name());
}

void switchboard::on_uplink_answer(link_id id, const pb::Hello& answer) {
  auto address = *uplink_->address_of(id);
  auto reason = refuse_host(own_, answer);
  auto is_own_cluster
    = own_.cluster() == 0 || answer.cluster() == own_.cluster();
  if (is_own_cluster)
    uplink_->learn(answer);
  if (reason && answer.cluster() != 0
      && (!is_own_cluster || answer.role() == pb::VOTER))
    complain(address, *reason);
  if (reason || !uplink_->adopt(lines_, id, answer)) {
    hang_up(id);
    return;
  }
  complaints_.erase(address);
  own_.set_cluster(answer.cluster());
  *own_.mutable_voters() = answer.voters();
  uplink_link_ = establish(id, answer, pb::CONTROL, max_frame_bytes);
  routes_.uplink_changed(uplink_link_);
}

link_ptr switchboard::establish(link_id id, const pb::Hello& other,
                                pb::Lane lane, size_t max_frame) {
  auto backlog = lines_.establish(id, max_frame);
  return std::make_shared<link>(link{id, other.node().name(), other.role(),
                                     routes_.sender_for(id, backlog), backlog,
                                     incarnation{other.incarnation()}, lane});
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
    if (frame.has_replies() || frame.has_view())
      from = uplink_link_;
  }
  if (from)
    routes_.deliver(std::move(from), std::move(frame), std::move(cost));
  else
    hang_up(id);
}

void switchboard::hang_up(link_id id) {
  lines_.close(id);
  on_lost(id);
}

void switchboard::on_lost(link_id id) {
  if (auto gone = guests_.extract(id)) {
    const auto& link = *gone.mapped();
    if (is_direct(link.lane))
      return;
    if (link.role == pb::VOTER)
      routes_.peer_lost(link.name);
    else
      routes_.caller_closed(id);
  } else if (auto line = direct_lines_.extract(id)) {
    routes_.line_changed(line.mapped().lane, id, nullptr);
  } else if (auto* slot = peers_.find(id)) {
    if (slot->is_established)
      routes_.peer_lost(slot->peer.name());
    peer_dialer::on_lost(*slot);
  } else if (uplink_) {
    if (uplink_->current() == id) {
      uplink_link_.reset();
      routes_.uplink_changed(nullptr);
    }
    uplink_->on_lost(id);
  }
}

void switchboard::complain(const std::string& address,
                           const std::string& reason) {
  if (std::exchange(complaints_[address], reason) != reason)
    node_.log->warn("cannot use the node at {}: {}", address, reason);
}

} // namespace althing::detail
