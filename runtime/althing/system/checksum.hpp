#pragma once

#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace althing::detail {

inline uint64_t checksum(std::string_view bytes, uint64_t seed = 0) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

} // namespace althing::detail
