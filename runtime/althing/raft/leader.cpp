// Leading: commitment, quorum rounds and transfer.

#include "althing/detail/check.hpp"
#include "althing/raft/core.hpp"

#include <functional>

namespace althing::detail::raft {

void core::become_leader() {
  leader self;
  self.first = log_.last().index.next();
  self.heartbeat_at = env_.now() + settings_.heartbeat();
  for (const auto* names : {&settings_.voters, &settings_.learners}) {
    for (const auto& name : *names) {
      if (name == settings_.self)
        continue;
      auto& peer = self.peers[name];
      peer.next = self.first;
      peer.heard_at = peer.asked_at = env_.now();
    }
  }
  role_ = std::move(self);
  // Earlier terms' entries commit only behind an entry of this one.
  propose(make_payload({}));
}

log_index core::propose(payload bytes) {
  ALTHING_CHECK(is_leader() && !is_transferring());
  log_.append({state_.term, std::move(bytes)});
  return log_.last().index;
}

uint64_t core::confirm() {
  auto& self = std::get<leader>(role_);
  self.round_wanted = true;
  return self.round + 1;
}

uint64_t core::confirmed_round() const {
  const auto* self = std::get_if<leader>(&role_);
  // Until then, the leader does not know how far the log is committed.
  if (self == nullptr || state_.commit < self->first)
    return 0;
  return held_by_majority(*self, self->round,
                          [](const progress& peer) { return peer.round; });
}

transfer_start core::transfer(const std::string& to) {
  auto& self = std::get<leader>(role_);
  if (!to.empty() && !is_voter(to))
    return transfer_start::not_a_voter;
  const std::pair<const std::string, progress>* best = nullptr;
  for (const auto& peer : self.peers) {
    auto fits = to.empty() ? is_voter(peer.first) : peer.first == to;
    auto standing = [](const progress& of) {
      return std::pair{of.match, of.round};
    };
    if (fits && is_active(peer.second)
        && (best == nullptr || standing(peer.second) > standing(best->second)))
      best = &peer;
  }
  if (best == nullptr)
    return transfer_start::unreachable;
  self.transfer_to = best->first;
  self.transfer_deadline = env_.now() + 2 * settings_.election_timeout;
  self.transfer_told = false;
  return transfer_start::started;
}

bool core::is_transferring() const {
  const auto* self = std::get_if<leader>(&role_);
  return self != nullptr && !self->transfer_to.empty();
}

void core::tick_leader(leader& self) {
  auto now = env_.now();
  if (now < self.heartbeat_at)
    return;
  size_t active = 1;
  for (const auto& [name, peer] : self.peers)
    active += is_voter(name) && is_active(peer) ? 1 : 0;
  if (active < majority() || is_disk_stuck()) {
    become_follower();
    return;
  }
  if (now >= self.transfer_deadline)
    self.transfer_to.clear();
  self.transfer_told = false;
  start_round(self);
}

void core::start_round(leader& self) {
  ++self.round;
  self.round_wanted = false;
  self.heartbeat_at = env_.now() + settings_.heartbeat();
  for (const auto& [name, peer] : self.peers) {
    auto& heartbeat = *send(name).mutable_heartbeat();
    heartbeat.set_round(self.round);
    heartbeat.set_commit(std::min(peer.match, state_.commit).value);
  }
}

void core::lead(leader& self) {
  advance_commit(self);
  // Reads that arrive during one round share the next. Rounds for reads leave
  // the timer alone, as it also runs the leader's checks on itself.
  if (self.round_wanted && confirmed_round() == self.round) {
    auto due = self.heartbeat_at;
    start_round(self);
    self.heartbeat_at = due;
  }
  for (auto& [name, peer] : self.peers) {
    replicate(name, peer);
    if (name == self.transfer_to && peer.match == log_.last().index
        && !std::exchange(self.transfer_told, true))
      send(name).mutable_stand_now();
  }
}

void core::advance_commit(const leader& self) {
  auto held = log_index{
    held_by_majority(self, durable_.value,
                     [](const progress& peer) { return peer.match.value; })};
  if (held >= self.first)
    state_.commit = std::max(state_.commit, held);
}

bool core::is_active(const progress& peer) const {
  return env_.now() - peer.heard_at < settings_.election_timeout;
}

uint64_t core::held_by_majority(const leader& self, uint64_t own,
                                uint64_t (*value_of)(const progress&)) const {
  std::vector<uint64_t> values{own};
  for (const auto& [name, peer] : self.peers)
    if (is_voter(name))
      values.push_back(value_of(peer));
  std::sort(values.begin(), values.end(), std::greater{});
  return values[majority() - 1];
}

} // namespace althing::detail::raft
