#pragma once

#include "althing/detail/rejections.hpp"
#include "althing/journal/raft/core/core.hpp"

namespace althing::detail {

/// A leader's voter changes, taken one at a time. Each is judged after a quorum
/// round of its own, so that neither a deposed leader's log nor a voter that
/// has just died can decide it.
class change_queue {
public:
  using callback = std::function<void(rejection)>;

  static constexpr size_t max_waiting = 16;

  /// No change waits for its answer longer than this many election timeouts.
  static constexpr int patience = 10;

  change_queue(raft::core& core, environment& env, timespan election_timeout)
    : core_(core), env_(env), election_timeout_(election_timeout) {
  }

  /// Only while the core leads.
  void add(voter_change change, callback done);

  /// Returns true after a step, when the core may have new work.
  bool advance();

  /// The leadership has ended. Changes that were not begun get `refusal`.
  void abandon(const pb::Error& refusal);

private:
  struct waiting {
    voter_change change;
    callback done;
    instant deadline;
    /// 0 until it is this one's turn.
    uint64_t round = 0;
    instant round_deadline = never;
    /// 0 until it is in the log.
    log_index index = {};
  };

  bool judge(waiting& first);
  void finish(rejection result);

  raft::core& core_;
  environment& env_;
  timespan election_timeout_;
  std::deque<waiting> waiting_;
};

} // namespace althing::detail
