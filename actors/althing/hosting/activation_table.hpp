#pragma once

#include "althing/shim/actors.hpp"

#include <absl/container/btree_map.h>
#include <caf/actor.hpp>
#include <caf/actor_cast.hpp>

#include <mutex>

namespace althing::detail {

/// The hosted actors that envelopes may reach, by what those are addressed
/// with. The host actor and the router actor share it.
class activation_table {
public:
  void open(uint64_t activation, const caf::actor& hosted) {
    std::lock_guard lock{mutex_};
    actors_[activation] = caf::actor_cast<caf::strong_actor_ptr>(hosted);
  }

  /// Whatever the actor is sent after this comes behind all its envelopes.
  void shut(uint64_t activation) {
    std::lock_guard lock{mutex_};
    actors_.erase(activation);
  }

  void shut_all() {
    std::lock_guard lock{mutex_};
    actors_.clear();
  }

  /// Returns whether the activation still takes messages.
  bool deliver(uint64_t activation, const caf::strong_actor_ptr& sender,
               caf::message_id id, caf::message content) {
    std::lock_guard lock{mutex_};
    auto found = actors_.find(activation);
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
