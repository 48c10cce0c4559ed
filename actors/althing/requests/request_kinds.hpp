#pragma once

#include "althing/limits.hpp"
#include "althing/pb/registry.pb.h"

namespace althing::detail {

/// The request goes through the journal.
bool is_write(const pb::Request& request);

/// The first member that gets the request sees to it, and not its registry.
bool is_delegated(const pb::Request& request);

/// Other callers' load must not end a session, nor keep a lock from being
/// freed.
bool has_high_priority(const pb::Request& request);

inline std::chrono::milliseconds timeout_of(const pb::Request& request) {
  return request.timeout_ms() != 0
           ? std::chrono::milliseconds{request.timeout_ms()}
           : limits::default_timeout;
}

} // namespace althing::detail
