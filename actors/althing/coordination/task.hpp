#pragma once

#include "althing/requests/caller.hpp"

#include <memory>

namespace althing::detail {

/// How long a task waits before it tries again.
constexpr timespan task_retry_delay = 100ms;

/// The base of all that goes on for longer than one request. A task lives on
/// its caller's thread, and ends when its owner lets go of it: callbacks that
/// are still to come then do nothing.
template <class Self>
class task : public std::enable_shared_from_this<Self> {
public:
  task(const task&) = delete;
  task& operator=(const task&) = delete;

  /// Creates the task, and calls its `begin`.
  template <class... Arguments>
  static std::shared_ptr<Self> start(Arguments&&... arguments) {
    auto started
      = std::make_shared<Self>(std::forward<Arguments>(arguments)...);
    started->begin();
    return started;
  }

protected:
  explicit task(caller& registry) : registry_(registry) {
  }

  ~task() {
    registry_.cancel_timer(timer_);
  }

  /// A callback that also keeps the task alive while it runs.
  template <class... Arguments>
  auto bind(void (Self::*method)(Arguments...)) {
    return [weak = this->weak_from_this(), method](Arguments... arguments) {
      if (auto self = weak.lock())
        ((*self).*method)(std::forward<Arguments>(arguments)...);
    };
  }

  /// Replaces the task's one timer.
  void after(timespan delay, void (Self::*method)()) {
    registry_.cancel_timer(timer_);
    timer_ = registry_.after(delay, bind(method));
  }

  caller& registry_;

private:
  caller::timer timer_;
};

/// For cleaning up, with a request that is safe to repeat. It goes on through
/// overload and outages, until the journal answers or the caller is closed.
void retry_forever(caller& registry, pb::Request request,
                   caller::reply_handler on_reply);

} // namespace althing::detail
