#pragma once

#include <caf/fwd.hpp>

namespace althing::detail {

void register_types(caf::actor_system_config& config);

/// The error is one of CAF's own, as Althing's need the types.
caf::error check_types(caf::actor_system& system);

} // namespace althing::detail
