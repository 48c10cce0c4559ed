#include "althing/detail/check.hpp"

#include <fmt/core.h>

namespace althing::detail {

void invariant_broke(const char* condition, const char* file, int line) {
  throw fatal_error{
    fmt::format("internal check failed at {}:{}: {}", file, line, condition)};
}

} // namespace althing::detail
