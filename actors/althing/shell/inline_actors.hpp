#pragma once

#include "althing/shim/actors.hpp"

#include <caf/make_actor.hpp>

#include <mutex>

namespace althing::detail {

template <class Actor, class... Arguments>
caf::actor make_inline_actor(caf::actor_system& system,
                             Arguments&&... arguments) {
  caf::actor_config config;
  return caf::make_actor<Actor, caf::actor>(
    system.next_actor_id(), system.node(), &system, config,
    std::forward<Arguments>(arguments)...);
}

/// Receives an actor's delayed messages and passes them on, until it is cut
/// off. Timers cannot be cancelled, so a timer that held the actor itself could
/// be its last reference, and would destroy it on the clock's thread. If that
/// destructor uses the clock while the clock's queue is full, CAF 0.17
/// deadlocks.
class timer_proxy : public shim::inline_actor {
public:
  timer_proxy(caf::actor_config& config, caf::strong_actor_ptr owner)
    : inline_actor(config), owner_(std::move(owner)) {
  }

  void cut_off() {
    std::lock_guard lock{mutex_};
    owner_ = nullptr;
  }

private:
  void receive(caf::strong_actor_ptr, caf::message_id id,
               caf::message content) override {
    std::lock_guard lock{mutex_};
    if (owner_)
      shim::enqueue(owner_, nullptr, id, std::move(content));
  }

  std::mutex mutex_;
  caf::strong_actor_ptr owner_;
};

} // namespace althing::detail
