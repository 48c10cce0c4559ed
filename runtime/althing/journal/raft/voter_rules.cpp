#include "althing/journal/raft/voter_rules.hpp"

#include "althing/detail/names.hpp"
#include "althing/journal/raft/core/configuration.hpp"
#include "althing/journal/refusals.hpp"
#include "althing/limits.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace althing::detail {

namespace {

auto find_named(pb::Configuration& voters, const std::string& name) {
  auto& peers = *voters.mutable_peers();
  return std::find_if(peers.begin(), peers.end(), [&name](const auto& peer) {
    return peer.name() == name;
  });
}

rejection check_fields(const voter_change& wanted) {
  if (wanted.address.empty() || wanted.address.size() > limits::kib
      || !is_printable(wanted.address))
    return reject::invalid_argument("address", "must be HOST:PORT");
  if (!wanted.directory)
    return reject::invalid_argument("directory", "must not be 0");
  return std::nullopt;
}

rejection enlist(pb::Configuration& voters, const voter_change& wanted) {
  if (auto refused = check_fields(wanted))
    return refused;
  // Or a removed voter would come back with its next restart.
  if (raft::has_removed(voters, {wanted.name, wanted.directory}))
    return reject::with(errc::forbidden, raft::removal_notice(wanted.name));
  auto& peers = *voters.mutable_peers();
  if (auto known = find_named(voters, wanted.name); known != peers.end()) {
    if (known->directory() != wanted.directory.value)
      return reject::with(
        errc::forbidden,
        fmt::format("the cluster knows {} by another data directory, so this "
                    "node must not vote. {}",
                    wanted.name, raft::how_to_rejoin(wanted.name)));
    known->set_address(wanted.address);
    return std::nullopt;
  }
  if (static_cast<size_t>(peers.size()) >= limits::voters)
    return reject::too_large("a cluster", limits::voters,
                             "voters, with those still catching up");
  auto& added = *peers.Add();
  added.set_name(wanted.name);
  added.set_address(wanted.address);
  added.set_directory(wanted.directory.value);
  added.set_learner(true);
  std::sort(peers.pointer_begin(), peers.pointer_end(),
            [](const auto* x, const auto* y) { return x->name() < y->name(); });
  return std::nullopt;
}

rejection remove(pb::Configuration& voters, const voter_change& wanted) {
  auto& removals = *voters.mutable_removals();
  for (const auto& done : removals)
    if (wanted.request != 0 && done.request() == wanted.request
        && done.name() == wanted.name)
      return std::nullopt;
  auto known = find_named(voters, wanted.name);
  if (known == voters.mutable_peers()->end())
    return no_such_voter(wanted.name);
  if (!known->learner() && raft::count_voters(voters) == 1)
    return reject::with(errc::unsafe_change,
                        fmt::format("{} is the last voter", wanted.name));
  if (removals.size() >= remembered_removals)
    removals.erase(removals.begin());
  auto& removal = *removals.Add();
  removal.set_name(wanted.name);
  removal.set_directory(known->directory());
  removal.set_request(wanted.request);
  voters.mutable_peers()->erase(known);
  return std::nullopt;
}

} // namespace

rejection apply_change(pb::Configuration& voters, const voter_change& change) {
  if (auto broken = check_node_name(change.name))
    return reject::invalid_argument("name", *broken);
  return change.removes ? remove(voters, change) : enlist(voters, change);
}

} // namespace althing::detail
