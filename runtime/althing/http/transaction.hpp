#pragma once

// The JSON form of a transaction, shared by HTTP and the command line.

#include "althing/http/parameters.hpp"

namespace althing::detail::http {

/// Takes `fence_lock` and `fence_token`.
void read_fence(parameters& given, pb::Request& request);

/// Takes `if`, `then` and `else`, and the fence.
void read_transaction(parameters& given, pb::Request& request);

} // namespace althing::detail::http
