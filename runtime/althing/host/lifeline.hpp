#pragma once

#include "althing/calls.hpp"

#include <caf/actor.hpp>
#include <caf/error.hpp>

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace althing::detail {

/// Ties a node's actors together: when one ends, all do. An end that nobody
/// asked for is a failure, which the host hears of once.
class lifeline : public std::enable_shared_from_this<lifeline> {
public:
  using failure_handler = std::function<void(const caf::error&)>;

  explicit lifeline(failure_handler on_failure)
    : on_failure_(std::move(on_failure)) {
  }

  /// Once only. `after_last` is called when all have ended.
  void tie(const std::vector<caf::actor>& actors,
           std::function<void()> after_last = {});

  void end_all();

  /// Returns whether all have ended.
  bool wait(timespan limit);

private:
  void on_ended(const caf::error& reason);

  failure_handler on_failure_;
  std::function<void()> after_last_;
  std::mutex mutex_;
  std::condition_variable all_ended_;
  /// Emptied when they have been told to end.
  std::vector<caf::actor> actors_;
  size_t running_ = 0;
};

} // namespace althing::detail
