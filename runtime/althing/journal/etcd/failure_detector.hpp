#pragma once

#include "althing/detail/environment.hpp"
#include "althing/leader/cluster_clock.hpp"

#include <optional>

namespace althing::detail::etcd {

/// When a follower gives its leader up. Safety does not rest on this, but calm
/// does: two voters that reach etcd and not each other must not take the key
/// in turns. So a leader whose pages keep coming is left alone.
class failure_detector {
public:
  failure_detector(timespan election_timeout, instant now)
    : timeout_(election_timeout), progress_at_(now) {
  }

  void on_new_epoch(instant now) {
    *this = {timeout_, now};
  }

  void on_beat(instant now) {
    heard_at_ = now;
    reset_at_.reset();
  }

  /// From a leader that reaches at least as many voters as this node does.
  void on_page(instant now) {
    progress_at_ = now;
  }

  /// The process has most likely ended.
  void on_reset(instant now) {
    if (has_contact(now))
      reset_at_ = now;
  }

  /// What has arrived meanwhile is still to be read.
  void on_own_pause(instant now) {
    progress_at_ = now;
  }

  bool has_contact(instant now) const {
    return !reset_at_ && heard_at_ && now < *heard_at_ + timeout_;
  }

  /// `rank` counts from 0. A live leader is heard again within the first step.
  instant claim_at(uint64_t rank) const {
    auto stagger = step * static_cast<int64_t>(std::min(rank, max_rank) + 1);
    if (reset_at_ && has_written_nothing_since(*reset_at_))
      return *reset_at_ + stagger;
    if (!heard_at_)
      return progress_at_ + std::max(2 * timeout_, 5 * tick) + stagger;
    return std::max(*heard_at_ + timeout_,
                    progress_at_ + std::max(timeout_, tick * 3 / 2))
           + stagger;
  }

private:
  static constexpr timespan step = 20ms;
  static constexpr uint64_t max_rank = 10;

  /// Each leader is a member, whose session makes it write this often.
  static constexpr timespan tick = cluster_clock::tick_interval;

  /// A page that was under way at the time proves nothing.
  bool has_written_nothing_since(instant since) const {
    return progress_at_ < since + tick / 2;
  }

  timespan timeout_;
  instant progress_at_;
  std::optional<instant> heard_at_;
  std::optional<instant> reset_at_;
};

} // namespace althing::detail::etcd
