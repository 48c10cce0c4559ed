#pragma once

#include "althing/limits.hpp"

#include <chrono>

namespace althing {

/// The same type as `caf::timespan`.
using timespan = std::chrono::nanoseconds;

/// How a request travels.
struct call_options {
  /// The request is answered by then, if only with an error. Give CAF's own
  /// request timeout a longer one, or its less precise error comes first.
  timespan timeout = limits::default_timeout;
  /// If false, a node that does not lead answers `not_leader`.
  bool forward = true;
};

/// The result of a request that has nothing to return.
struct empty_result {};

} // namespace althing
