#pragma once

#include <cstdio>
#include <cstdlib>

namespace althing::detail::fuzz {

/// Aborts, since the code under test might catch an exception.
inline void require(bool holds, const char* property) {
  if (holds)
    return;
  std::fprintf(stderr, "This does not hold: %s\n", property);
  std::abort();
}

} // namespace althing::detail::fuzz
