#pragma once

#include "althing/handles.hpp"
#include "althing/locator.hpp"
#include "althing/recorder.hpp"

namespace althing {

/// What a sharded actor is made from.
struct sharded_context {
  caf::actor_system& system;
  std::string type;
  std::string id;
  /// Give it to every write. It fails once the actor's shard has moved.
  althing::fence fence;
  /// Shared by the actors of the type on this member.
  recorder metrics;
  std::string member;
  registry_actor registry;
  althing::locator locator;
};

/// Spawns the actor for one id, on its first message. It is called inside an
/// actor of Althing's, so it must not block. If it throws or returns null, the
/// message's sender gets `node_failed`.
///
/// The actor is stopped with an exit message when it is idle or its shard
/// moves, and killed after a grace period. The next message makes a new one.
using sharded_factory = std::function<caf::actor(const sharded_context&)>;

struct sharded_options {
  /// Fixed when the type is created. No more members than this can share it.
  uint64_t shards = limits::default_shards;

  /// An actor is stopped when it has had no message through a handle for this
  /// long. At least a millisecond.
  timespan idle_time = std::chrono::minutes{2};

  /// As in `entity_options`.
  std::function<void(const caf::error&)> on_declared{};
};

} // namespace althing
