#pragma once

#include "simulation/raft/world.hpp"

namespace althing::detail::simulation {

struct outcome {
  uint64_t trace = 0;
  tally seen;
};

enum class voter_set {
  fixed,
  /// Nodes also join, move, are removed, and lose their disks for good.
  changing,
};

/// Runs a cluster under load and faults, heals it, and expects progress. Throws
/// if a promise breaks, or if a voter stops for a reason that was not injected.
outcome simulate(size_t voters, uint64_t seed, voter_set set);

} // namespace althing::detail::simulation
