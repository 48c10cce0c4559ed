#pragma once

#include <chrono>
#include <cstdint>

namespace althing::detail {

/// Since 1970. Rules get it from their `environment`.
inline uint64_t wall_clock_us() {
  auto now = std::chrono::system_clock::now().time_since_epoch();
  return static_cast<uint64_t>(
    std::chrono::duration_cast<std::chrono::microseconds>(now).count());
}

} // namespace althing::detail
