#pragma once

#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <string>
#include <vector>

namespace althing::testing {

/// ALTHING_SEED picks one seed, and ALTHING_SEEDS how many there are.
inline std::vector<uint64_t> seeds_to_run(uint64_t usual_count) {
  if (const auto* one = std::getenv("ALTHING_SEED"))
    return {std::stoull(one)};
  const auto* count = std::getenv("ALTHING_SEEDS");
  std::vector<uint64_t> all(count != nullptr ? std::stoull(count)
                                             : usual_count);
  std::iota(all.begin(), all.end(), 1);
  return all;
}

} // namespace althing::testing
