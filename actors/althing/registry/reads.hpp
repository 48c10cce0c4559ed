#pragma once

#include "althing/detail/environment.hpp"
#include "althing/registry/state.hpp"

namespace althing::detail {

/// Answers a validated get, exists, children, list, sessions, members or pick.
pb::Reply answer_read(const registry_state& state, const pb::Request& request,
                      environment& env);

} // namespace althing::detail
