#pragma once

#include "althing/calls.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace althing::detail {

/// A value that a task writes, and threads read or wait on.
template <class Value>
class guarded {
public:
  template <class Change>
  void update(Change change) {
    std::lock_guard lock{mutex_};
    change(value_);
    changed_.notify_all();
  }

  /// Waits until the condition holds or the time is up. Then it returns what
  /// `take` makes of the value, under the same lock.
  template <class Condition, class Take>
  auto wait(timespan timeout, Condition condition, Take take) {
    std::unique_lock lock{mutex_};
    // A longer time would overflow the clock.
    changed_.wait_for(lock, std::min<timespan>(timeout, timespan::max() / 2),
                      [&] { return condition(value_); });
    return take(value_);
  }

  template <class Take>
  auto read(Take take) {
    std::lock_guard lock{mutex_};
    return take(value_);
  }

private:
  std::mutex mutex_;
  std::condition_variable changed_;
  Value value_{};
};

} // namespace althing::detail
