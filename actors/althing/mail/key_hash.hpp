// Which actor a key leads to. Nodes of all releases must agree on this.

#pragma once

#include <xxhash.h>

#include <cstdint>
#include <string_view>

namespace althing::detail {

inline uint64_t hash_of_key(std::string_view key) {
  return XXH3_64bits(key.data(), key.size());
}

/// A number that looks random, and is the same for the same two inputs.
inline uint64_t draw(uint64_t hash, uint64_t number) {
  return XXH3_64bits_withSeed(&hash, sizeof(hash), number);
}

/// Lamping and Veach's jump hash: when the count grows by one, only the keys
/// that go to the new index move.
inline uint64_t index_for(uint64_t hash, uint64_t count) {
  constexpr int bits = 31;
  uint64_t index = 0;
  for (uint64_t next = 0; next < count;) {
    index = next;
    next = ((index + 1) << bits) / ((draw(hash, index) >> (64 - bits)) + 1);
  }
  return index;
}

} // namespace althing::detail
