#pragma once

#include <functional>

namespace caf {
class actor;
} // namespace caf

namespace althing {

struct instance_context;

/// Spawns one instance. It is called inside an actor of Althing's, so it must
/// not block. If it throws or returns null, that counts as a crash.
///
/// The instance is stopped with an exit message, and killed after a grace
/// period. If it ends by itself, for any reason, it is started again.
using job_factory = std::function<caf::actor(const instance_context&)>;

} // namespace althing
