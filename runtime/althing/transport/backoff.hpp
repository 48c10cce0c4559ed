#pragma once

#include "althing/detail/environment.hpp"

#include <algorithm>

namespace althing::detail {

/// Delays that double up to a bound, with jitter so that nodes fall out of
/// step.
class backoff {
public:
  timespan next(environment& env) {
    auto delay = ceiling_ / 2 + env.jitter(ceiling_ / 2);
    ceiling_ = std::min(2 * ceiling_, longest);
    return delay;
  }

  void reset() {
    ceiling_ = shortest;
  }

private:
  static constexpr timespan shortest = 20ms;
  static constexpr timespan longest = 500ms;

  timespan ceiling_ = shortest;
};

} // namespace althing::detail
