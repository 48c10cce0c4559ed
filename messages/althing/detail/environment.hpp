#pragma once

#include "althing/calls.hpp"

#include <chrono>
#include <cstdint>

namespace althing::detail {

using namespace std::chrono_literals;

using instant = std::chrono::steady_clock::time_point;

/// Since 1970.
using wall_time = std::chrono::microseconds;

constexpr instant never = instant::max();

/// A node's only source of time and chance, so that tests can supply both.
class environment {
public:
  virtual ~environment() = default;

  /// Monotonic.
  virtual instant now() = 0;

  /// Like `now`, but it also counts while the machine sleeps.
  virtual instant boot_time() {
    return now();
  }

  /// For entities' timers. It may jump, and differs between machines.
  virtual wall_time wall_now() {
    return std::chrono::duration_cast<wall_time>(now().time_since_epoch());
  }

  /// Unguessable.
  virtual uint64_t random() = 0;

  /// Not 0, and small enough to be exact as a JSON number.
  uint64_t random_id() {
    return random() % ((uint64_t{1} << 53) - 1) + 1;
  }

  /// Uniform enough, below `bound`.
  timespan jitter(timespan bound) {
    auto span = static_cast<uint64_t>(bound.count());
    return timespan{span == 0 ? 0 : static_cast<int64_t>(random() % span)};
  }
};

} // namespace althing::detail
