#pragma once

#include "althing/limits.hpp"

namespace althing::detail::raft {

/// How much of the log moves at a time.
struct flow_limits {
  size_t append_weight = limits::mib;
  /// Unacknowledged entries per follower.
  size_t window_weight = 8 * limits::mib;
  size_t write_weight = 4 * limits::mib;
};

} // namespace althing::detail::raft
