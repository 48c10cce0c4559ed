#pragma once

#include "althing/raft/progress.hpp"
#include "althing/raft/types.hpp"

#include <map>
#include <set>
#include <variant>

namespace althing::detail::raft {

/// Raft without I/O: events go in, and `take_work` says what to do. The member
/// functions are defined by concern in `core.cpp`, `election.cpp`,
/// `follower.cpp`, `leader.cpp` and `replication.cpp`.
class core {
public:
  core(raft::settings settings, environment& env, recovered disk);

  // -- events -----------------------------------------------------------------

  void receive(const std::string& from, pb::RaftMessage&& message);

  /// A connection to or from the peer broke, so messages may have been lost.
  void link_lost(const std::string& peer);

  /// Call at `deadline()`. Earlier calls do no harm.
  void tick();

  /// The last `log_write` is durable.
  void written();

  void send_chunk(const std::string& to, pb::SnapshotChunk chunk);

  /// The last `chunk_write` is done, and the store needs chunk `wanted` next.
  void chunk_stored(log_index snapshot, uint64_t wanted);

  /// A snapshot, taken here or received, is durable.
  void snapshot_saved(position covers);

  /// Forgets entries up to `index`, which the snapshot must cover.
  void compact(log_index index);

  // -- for leaders only -------------------------------------------------------

  /// Not during a transfer.
  log_index propose(payload bytes);

  /// Returns a round that begins after this call. Once `confirmed_round` has
  /// reached it, `commit` covers everything committed before the call.
  uint64_t confirm();

  uint64_t confirmed_round() const;

  /// An empty name picks the voter that is furthest along.
  transfer_start transfer(const std::string& to);

  // -- results ----------------------------------------------------------------

  work take_work();

  instant deadline() const;

  term current_term() const {
    return state_.term;
  }

  log_index commit() const {
    return state_.commit;
  }

  position snapshot() const {
    return snapshot_;
  }

  const raft::log& log() const {
    return log_;
  }

  bool is_leader() const {
    return std::holds_alternative<leader>(role_);
  }

  /// Empty if none is known.
  std::string leader_name() const;

  bool is_transferring() const;

  bool is_sending_snapshot() const;

  /// Compacting beyond this would force a snapshot on a follower that is live.
  log_index compaction_limit() const;

private:
  struct follower {
    std::string leader;
    instant heard_at;
  };

  struct candidate {
    bool pre = true;
    /// For the next term.
    std::set<std::string> pre_votes;
    /// In this term; empty unless this node stood in it.
    std::set<std::string> votes;
    instant ask_again_at;
  };

  struct leader {
    std::map<std::string, progress> peers;
    /// The entry that opened the term.
    log_index first;
    instant heartbeat_at;
    uint64_t round = 0;
    bool round_wanted = false;
    std::string transfer_to;
    instant transfer_deadline;
    bool transfer_told = false;
  };

  // core.cpp
  pb::RaftMessage& send(const std::string& to);
  bool admit_term(const std::string& from, const pb::RaftMessage& message);
  void enter_term(term next);
  void forget_writes_after(log_index index);
  void take_write();
  bool is_state_durable() const;
  bool is_disk_stuck() const;
  bool is_voter(const std::string& name) const;
  size_t majority() const;

  // election.cpp
  void become_follower();
  void restart_election_timer();
  int64_t rank_without(const std::string& gone) const;
  void stand(bool pre);
  void ask_for_votes(candidate& self);
  void count_votes();
  void tick_election();
  bool is_loyal() const;
  void yield_to(const std::string& rival, position rival_last);
  void on_pre_vote(const std::string& from, term asked, position last);
  void on_vote(const std::string& from, position last);
  void on_vote_reply(const std::string& from, term of,
                     const pb::VoteReply& reply);

  // follower.cpp
  void follow(const std::string& name);
  void on_append(const std::string& from, pb::Append& append);
  void on_heartbeat(const std::string& from, const pb::Heartbeat& heartbeat);
  void on_chunk(pb::SnapshotChunk& chunk);
  void acknowledge();

  // leader.cpp
  void become_leader();
  void tick_leader(leader& self);
  void start_round(leader& self);
  void lead(leader& self);
  void advance_commit(const leader& self);
  bool is_active(const progress& peer) const;
  uint64_t held_by_majority(const leader& self, uint64_t own,
                            uint64_t (*value_of)(const progress&)) const;

  // replication.cpp
  void on_reply(const std::string& from, const pb::RaftMessage& message);
  void on_accepted(progress& peer, const pb::Accepted& reply);
  void on_rejected(progress& peer, const pb::Rejected& reply);
  void on_heartbeat_reply(progress& peer, uint64_t round);
  void replicate(const std::string& name, progress& peer);
  void install(const std::string& name, progress& peer);
  pb::Append& send_append(const std::string& name, progress& peer);

  raft::settings settings_;
  environment& env_;
  hard_state state_;
  raft::log log_;
  position snapshot_;
  std::variant<follower, candidate, leader> role_;
  work work_;

  instant election_at_;
  /// Drawn once per term, since the timer restarts with every message.
  timespan election_delay_{};
  bool has_yielded_ = false;

  /// The log equals that of this term's leader up to here.
  log_index verified_;
  log_index acknowledged_;
  bool must_acknowledge_ = false;
  bool is_storing_chunk_ = false;

  /// The log is with the disk up to `submitted_`, and on it up to `durable_`.
  log_index submitted_;
  log_index durable_;
  std::optional<instant> write_started_at_;
  bool state_unsubmitted_ = false;
  bool state_in_flight_ = false;
};

} // namespace althing::detail::raft
