#pragma once

#include "althing/shim/actors.hpp"

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>

namespace althing::detail {

/// Runs a node's actors in turn, so that they depend on no thread of the host's
/// scheduler.
class actor_thread : public shim::own_context {
public:
  using own_context::own_context;

  /// The actor system waits for the thread, as for a detached actor.
  static std::shared_ptr<actor_thread> start(caf::actor_system& system);

  /// Ends the thread. All its actors must have ended.
  void finish();

private:
  void take(caf::resumable* job) override;

  /// Null once it is finished.
  caf::resumable* next();

  void run();

  std::mutex mutex_;
  std::condition_variable has_work_;
  /// Each actor is in it at most once.
  std::deque<caf::resumable*> jobs_;
  bool is_finished_ = false;
};

} // namespace althing::detail
