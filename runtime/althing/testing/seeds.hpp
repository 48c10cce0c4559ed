#pragma once

#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

namespace althing::testing {

/// The seeds from 1 on. The variable ALTHING_SEED picks a single one, and
/// ALTHING_SEEDS says how many there are.
inline std::vector<uint64_t> seeds_to_run(uint64_t usual_count) {
  auto number_in = [](const std::string& variable, uint64_t otherwise) {
    const auto* set = std::getenv(variable.c_str());
    std::string text = set != nullptr ? set : std::to_string(otherwise);
    if (text.empty() || text.size() > 19
        || text.find_first_not_of("0123456789") != std::string::npos)
      throw std::invalid_argument{variable + " must be a whole number"};
    return static_cast<uint64_t>(std::stoull(text));
  };
  if (std::getenv("ALTHING_SEED") != nullptr)
    return {number_in("ALTHING_SEED", 0)};
  std::vector<uint64_t> all(number_in("ALTHING_SEEDS", usual_count));
  std::iota(all.begin(), all.end(), 1);
  return all;
}

} // namespace althing::testing
