#include "althing/transport/connections.hpp"

namespace althing::detail {

namespace {

/// What a frame costs in a mailbox besides its bytes.
constexpr size_t frame_overhead = 512;

constexpr timespan pause_poll = 5ms;

std::string opening_bytes(const pb::Hello& hello) {
  pb::Frame frame;
  *frame.mutable_hello() = hello;
  std::string bytes{connection_magic};
  append_frame(bytes, frame);
  return bytes;
}

} // namespace

connections::connections(const node_context& node, socket_layer& sockets,
                         owner& user)
  : node_(node), sockets_(sockets), owner_(user), ticked_at_(node.now()) {
}

connections::connection* connections::find(link_id id) {
  auto found = connections_.find(id);
  return found == connections_.end() ? nullptr : &found->second;
}

void connections::on_accepted(link_id id) {
  if (accepted_ >= max_accepted) {
    sockets_.disconnect(id);
    return;
  }
  ++accepted_;
  connections_[id].was_accepted = true;
}

void connections::on_bytes(link_id id, std::string_view bytes) {
  auto* from = find(id);
  if (from == nullptr)
    return;
  // Dribbling bytes must not keep a stranger's connection open.
  if (from->is_established)
    from->silence = {};
  from->reader.feed(bytes);
  for (; from != nullptr; from = find(id)) {
    pb::Frame frame;
    auto outcome = from->reader.next(from->max_frame, frame);
    if (outcome == frame_reader::outcome::incomplete)
      break;
    if (outcome == frame_reader::outcome::malformed
        || !handle(id, *from, std::move(frame)))
      drop(id);
  }
  if (from != nullptr && *from->unhandled > max_unhandled_bytes
      && !std::exchange(from->is_paused, true)) {
    ++paused_;
    sockets_.set_reading(id, false);
  }
}

bool connections::handle(link_id id, connection& from, pb::Frame&& frame) {
  if (from.is_established == frame.has_hello())
    return false;
  if (frame.has_hello()) {
    owner_.on_hello(id, frame.hello());
  } else if (frame.has_ping()) {
    frame.mutable_pong();
    send(id, frame);
  } else if (!frame.has_pong()) {
    owner_.on_frame(
      id, std::move(frame),
      std::make_shared<charge>(from.unhandled,
                               from.reader.frame_size() + frame_overhead));
  }
  return true;
}

void connections::on_sent(link_id id, size_t unsent) {
  auto* to = find(id);
  if (to == nullptr)
    return;
  if (to->was_accepted)
    total_unsent_ = total_unsent_ - to->unsent + unsent;
  *to->backlog += unsent - std::exchange(to->unsent, unsent);
}

void connections::on_closed(link_id id) {
  if (forget(id))
    owner_.on_lost(id);
}

link_id connections::dial(const std::string& address, const pb::Hello& hello) {
  auto id = node_.new_link_id();
  dial(id, address, hello);
  return id;
}

void connections::dial(link_id id, const std::string& address,
                       const pb::Hello& hello) {
  connections_.try_emplace(id);
  sockets_.connect(id, address, opening_bytes(hello));
}

void connections::greet(link_id id, const pb::Hello& hello) {
  sockets_.transmit(id, opening_bytes(hello));
}

std::shared_ptr<byte_gauge> connections::establish(link_id id,
                                                   size_t max_frame) {
  auto& established = connections_.at(id);
  established.is_established = true;
  established.silence = {};
  established.max_frame = max_frame;
  return established.backlog;
}

void connections::send(link_id id, const pb::Frame& frame) {
  auto* to = find(id);
  if (to == nullptr)
    return;
  if (to->draft.empty())
    drafted_.push_back(id);
  append_frame(to->draft, frame);
  to->quiet = {};
}

void connections::flush() {
  for (auto id : std::exchange(drafted_, {})) {
    auto* to = find(id);
    if (to == nullptr)
      continue;
    on_sent(id, sockets_.transmit(id, std::exchange(to->draft, {})));
    if (to->unsent > max_unsent_bytes)
      drop(id);
    while (total_unsent_ > max_total_unsent_bytes)
      drop(furthest_behind());
  }
}

link_id connections::furthest_behind() const {
  link_id found;
  size_t most = 0;
  for (const auto& [id, each] : connections_) {
    if (each.was_accepted && each.unsent > most) {
      found = id;
      most = each.unsent;
    }
  }
  return found;
}

void connections::close(link_id id) {
  if (forget(id))
    sockets_.disconnect(id);
}

void connections::drop(link_id id) {
  close(id);
  owner_.on_lost(id);
}

bool connections::forget(link_id id) {
  auto gone = connections_.extract(id);
  if (gone) {
    accepted_ -= gone.mapped().was_accepted ? 1 : 0;
    total_unsent_ -= gone.mapped().was_accepted ? gone.mapped().unsent : 0;
    paused_ -= gone.mapped().is_paused ? 1 : 0;
  }
  return !gone.empty();
}

timespan connections::silence_of(link_id id) const {
  return connections_.at(id).silence;
}

instant connections::tick(timespan interval) {
  auto now = node_.now();
  auto due = [&] { return ticked_at_ + (paused_ > 0 ? pause_poll : interval); };
  if (now < due())
    return due();
  auto elapsed = std::min(now - std::exchange(ticked_at_, now), 2 * interval);
  auto limit = std::max<timespan>(5s, 10 * node_.election_timeout);
  std::vector<link_id> silent;
  for (auto& [id, each] : connections_) {
    if (each.is_paused && *each.unhandled <= max_unhandled_bytes / 2) {
      each.is_paused = false;
      --paused_;
      sockets_.set_reading(id, true);
    }
    each.silence += each.is_paused ? timespan{} : elapsed;
    each.quiet += elapsed;
    if (each.silence > (each.is_established ? limit : limit / 2)) {
      silent.push_back(id);
    } else if (each.is_established && each.quiet >= keep_alive_interval) {
      pb::Frame frame;
      frame.mutable_pong();
      send(id, frame);
    }
  }
  for (auto id : silent)
    if (find(id) != nullptr)
      drop(id);
  return due();
}

} // namespace althing::detail
