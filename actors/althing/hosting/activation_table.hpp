#pragma once

#include "althing/shim/actors.hpp"

#include <absl/container/btree_map.h>
#include <caf/actor.hpp>
#include <caf/actor_cast.hpp>

#include <mutex>

namespace althing::detail {

/// The hosted actors that letters may reach, by what those are addressed with.
/// The host actor and the router actor share it.
class door_table {
public:
  void open(uint64_t door, const caf::actor& hosted) {
    std::lock_guard lock{mutex_};
    actors_[door] = caf::actor_cast<caf::strong_actor_ptr>(hosted);
  }

  /// Whatever the actor is sent after this comes behind all its letters.
  void shut(uint64_t door) {
    std::lock_guard lock{mutex_};
    actors_.erase(door);
  }

  void shut_all() {
    std::lock_guard lock{mutex_};
    actors_.clear();
  }

  /// Returns whether the door is open.
  bool deliver(uint64_t door, const caf::strong_actor_ptr& sender,
               caf::message_id id, caf::message content) {
    std::lock_guard lock{mutex_};
    auto found = actors_.find(door);
    if (found != actors_.end())
      shim::enqueue(found->second, sender, id, std::move(content));
    return found != actors_.end();
  }

private:
  // Recursive, as an actor without a mailbox runs within `deliver`.
  std::recursive_mutex mutex_;
  absl::btree_map<uint64_t, caf::strong_actor_ptr> actors_;
};

} // namespace althing::detail
