#include "althing/transport/peer_dialer.hpp"

namespace althing::detail {

peer_dialer::peer_dialer(const node_context& node, const pb::Hello& own)
  : node_(node) {
  for (const auto& voter : own.voters())
    if (own.role() == pb::VOTER && voter.name() != own.node().name())
      for (auto lane : {pb::CONTROL, pb::BULK})
        slots_.push_back({voter, lane, {}, false, {}, {}});
}

instant peer_dialer::run(connections& lines, const pb::Hello& own) {
  auto next = never;
  for (auto& each : slots_) {
    if (!each.connection && node_.now() >= each.dial_at) {
      auto hello = own;
      hello.set_lane(each.lane);
      each.connection = lines.dial(each.peer.address(), hello);
      each.dial_at = node_.now() + each.delays.next(*node_.env);
    }
    if (!each.connection)
      next = std::min(next, each.dial_at);
  }
  return next;
}

peer_dialer::slot* peer_dialer::find(link_id connection) {
  for (auto& each : slots_)
    if (each.connection == connection)
      return &each;
  return nullptr;
}

link_id peer_dialer::route(const std::string& name, pb::Lane lane) const {
  for (const auto& each : slots_)
    if (each.is_established && each.lane == lane && each.peer.name() == name)
      return each.connection;
  return link_id{};
}

void peer_dialer::on_lost(slot& lost) {
  if (std::exchange(lost.is_established, false))
    lost.delays.reset();
  lost.connection = link_id{};
}

void peer_dialer::hurry(const std::string& name) {
  for (auto& each : slots_) {
    if (name.empty() || each.peer.name() == name) {
      each.dial_at = node_.now();
      each.delays.reset();
    }
  }
}

} // namespace althing::detail
