#pragma once

// Each actor does nothing until it gets its first `run_now`.

#include "althing/registry/bounds.hpp"
#include "althing/shell/shell.hpp"

namespace althing::detail {

internal_registry spawn_registry(caf::actor_system& system, actor_setup setup,
                                 const registry_bounds& bounds);

internal_leader spawn_leader(caf::actor_system& system, actor_setup setup);

internal_membership spawn_membership(caf::actor_system& system,
                                     actor_setup setup);

} // namespace althing::detail
