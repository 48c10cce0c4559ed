#pragma once

#include "althing/calls.hpp"

#include <cstdint>
#include <random>

namespace althing::testing {

/// Gives the same numbers for a seed everywhere, which the standard library's
/// distributions do not promise.
class seeded_random {
public:
  explicit seeded_random(uint64_t seed) : engine_(seed) {
  }

  uint64_t next() {
    return engine_();
  }

  uint64_t below(uint64_t bound) {
    return next() % bound;
  }

  bool one_in(uint64_t odds) {
    return below(odds) == 0;
  }

  timespan between(timespan least, timespan most) {
    auto span = static_cast<uint64_t>((most - least).count());
    return least + timespan{static_cast<int64_t>(below(span + 1))};
  }

private:
  std::mt19937_64 engine_;
};

} // namespace althing::testing
