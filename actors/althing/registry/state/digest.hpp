#pragma once

// The parts of the state's hash. Voters of different releases compare it, so
// these never change. They guard against accidents, not against forgery.

#include <xxhash.h>

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace althing::detail {

inline uint64_t digest(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

/// The same on machines of either byte order.
inline uint64_t digest(std::initializer_list<uint64_t> numbers) {
  uint64_t hash = 0;
  for (auto number : numbers) {
    hash = (hash ^ number) * 0x9E37'79B9'7F4A'7C15;
    hash ^= hash >> 32;
  }
  return hash;
}

} // namespace althing::detail
