#pragma once

#include "althing/calls.hpp"

#include <csignal>
#include <initializer_list>

namespace althing::detail::cli {

/// Blocks signals so that they can be waited for. Create it before any thread.
class signal_set {
public:
  signal_set(std::initializer_list<int> signals) {
    sigemptyset(&set_);
    for (auto each : signals) {
      // A shell starts background jobs with SIGINT ignored, whether or not the
      // user wants it. An ignored SIGHUP is from nohup, and stays so.
      if (std::signal(each, SIG_DFL) == SIG_IGN && each == SIGHUP)
        std::signal(each, SIG_IGN);
      else
        sigaddset(&set_, each);
    }
    pthread_sigmask(SIG_BLOCK, &set_, nullptr);
  }

  /// For a child, which would inherit the blocked signals.
  void unblock() const {
    pthread_sigmask(SIG_UNBLOCK, &set_, nullptr);
  }

  int wait() const {
    int received = 0;
    sigwait(&set_, &received);
    return received;
  }

  /// Negative if none came.
  int wait_for(timespan limit) const {
    auto seconds = std::chrono::floor<std::chrono::seconds>(limit);
    timespec span{seconds.count(), (limit - seconds).count()};
    return sigtimedwait(&set_, nullptr, &span);
  }

private:
  sigset_t set_{};
};

} // namespace althing::detail::cli
