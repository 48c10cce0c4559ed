#pragma once

#include <stdexcept>

namespace althing::detail {

/// The node cannot go on: a disk failed, or an invariant broke. Caught at the
/// edge of each actor, where it stops the node and leaves the host running.
class fatal_error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

[[noreturn]] void invariant_broke(const char* condition, const char* file,
                                  int line);

} // namespace althing::detail

/// Checks an invariant, in release builds too.
#define ALTHING_CHECK(condition)                                               \
  ((condition) ? void()                                                        \
               : ::althing::detail::invariant_broke(#condition, __FILE_NAME__, \
                                                    __LINE__))
