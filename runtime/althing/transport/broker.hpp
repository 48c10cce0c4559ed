#pragma once

#include "althing/shell/shell.hpp"
#include "althing/system/sockets.hpp"
#include "althing/transport/connection_manager.hpp"

namespace althing::detail {

/// `resolver` looks up host names, which would block the shared I/O thread.
transport_actor spawn_broker(caf::actor_system& system, actor_setup setup,
                             const transport_plan& plan, listener sockets,
                             blocking_actor resolver);

} // namespace althing::detail
