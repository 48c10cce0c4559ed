#pragma once

#include "althing/node/node_context.hpp"
#include "althing/registry/state/state.hpp"
#include "althing/requests/caller.hpp"

#include <tuple>

namespace althing::detail {

/// Places instances while its node leads. It remembers nothing that matters: a
/// successor goes on from what the registry holds.
class scheduler {
public:
  scheduler(const node_context& node, caller& registry)
    : node_(node), registry_(registry) {
  }

  /// Cheap unless something has changed.
  void run(const registry_state& state, const pb::ClusterView& view);

private:
  /// The epoch, the changes to jobs and to members, and the request for a
  /// rebalance.
  using inputs = std::tuple<epoch, uint64_t, uint64_t, revision>;

  const node_context& node_;
  caller& registry_;
  /// The inputs that need no further schedule.
  inputs planned_;
  bool is_busy_ = false;
};

} // namespace althing::detail
