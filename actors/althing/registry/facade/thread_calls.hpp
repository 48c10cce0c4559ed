#pragma once

#include "althing/node/protocol.hpp"

#include <mutex>

namespace althing::detail {

/// Carries work from plain threads to a registry actor. All that is posted
/// before the actor gets to it travels in one message.
class thread_calls {
public:
  using work = std::function<void(caller&, task_store&)>;

  explicit thread_calls(registry_service registry)
    : registry_(std::move(registry)) {
  }

  /// If the registry actor has stopped, the work is dropped.
  void post(work next) {
    // Dropping work runs callbacks, which must find the mutex free.
    std::shared_ptr<batch> open;
    std::unique_lock lock{shared_->mutex};
    open = shared_->open.lock();
    auto is_new = open == nullptr;
    if (is_new)
      shared_->open = open = std::make_shared<batch>();
    open->push_back(std::move(next));
    if (!is_new)
      return;
    // Under the mutex, so that no later batch overtakes this one.
    shim::anon_send(registry_, thread_call{[shared = shared_, open](
                                             caller& from, task_store& tasks) {
                      shared->close();
                      for (const auto& each : std::exchange(*open, {}))
                        each(from, tasks);
                    }});
  }

private:
  using batch = std::vector<work>;

  struct state {
    std::mutex mutex;
    /// Its message owns it, so it is dropped with that.
    std::weak_ptr<batch> open;

    void close() {
      std::lock_guard lock{mutex};
      open.reset();
    }
  };

  registry_service registry_;
  std::shared_ptr<state> shared_ = std::make_shared<state>();
};

} // namespace althing::detail
