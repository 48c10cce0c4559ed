#pragma once

#include "althing/detail/environment.hpp"
#include "althing/registry/state/state.hpp"

namespace althing::detail {

/// Answers a validated request whose route is `read`.
pb::Reply answer_read(const registry_state& state, const pb::Request& request,
                      environment& env);

} // namespace althing::detail
