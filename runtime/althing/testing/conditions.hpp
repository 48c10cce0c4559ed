#pragma once

#include "althing/calls.hpp"

namespace althing::testing {

/// How the simulated network treats all connections.
struct network_conditions {
  timespan least_delay = std::chrono::microseconds{50};
  timespan most_delay = std::chrono::microseconds{500};
  /// The share of packets that are lost, below 1. As with TCP, each comes again
  /// after 200 ms or more, and holds up those behind it.
  double loss = 0;
};

/// How long one machine's disk takes for a write with its sync.
struct disk_conditions {
  timespan least_delay = std::chrono::microseconds{100};
  timespan most_delay = std::chrono::milliseconds{2};
  /// While set, no work completes.
  bool is_hung = false;
  /// While set, a write fails, which stops the node.
  bool is_full = false;
};

} // namespace althing::testing
