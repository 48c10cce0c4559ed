#pragma once

#include "althing/detail/environment.hpp"
#include "althing/registry/state/state.hpp"

namespace althing::detail {

/// Answers any validated read but a watch.
pb::Reply answer_read(const registry_state& state, const pb::Request& request,
                      environment& env);

} // namespace althing::detail
