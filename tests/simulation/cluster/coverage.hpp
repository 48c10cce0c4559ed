#pragma once

#include "althing/errc.hpp"

#include <array>
#include <iosfwd>

namespace althing::simulator {

// clang-format off
#define ALTHING_FAULTS(X)                                                      \
  X(packet_loss) X(slow_network) X(disconnect) X(one_way_cut) X(two_way_cut)   \
  X(partition) X(abrupt_partition) X(flapping_link) X(pause) X(stalled_actor)  \
  X(clock_drift) X(clock_drift_beyond_margin) X(kill) X(power_loss)            \
  X(power_loss_everywhere) X(clean_stop) X(full_disk) X(failing_disk)          \
  X(slow_disk) X(hung_disk) X(ambush) X(leader_toppled) X(leader_transfer)     \
  X(voter_added) X(voter_removed) X(flipped_bit) X(release_rolled_back)        \
  X(wall_clock_jump) X(sick_leader) X(sick_follower)

#define ALTHING_RARE_PATHS(X)                                                  \
  X(packet_sent_again) X(leader_elected) X(pre_vote_refused) X(vote_refused)   \
  X(append_rejected) X(entry_overwritten) X(hand_over) X(leader_removed)       \
  X(voter_dismissed) X(snapshot_taken) X(snapshot_sent_in_chunks)              \
  X(snapshot_restored) X(crash_during_disk_work) X(torn_tail_cut_off)          \
  X(stopped_by_disk) X(damage_reported) X(write_repeated_in_journal)           \
  X(retry_record_evicted) X(session_ran_out) X(member_joined_again)            \
  X(holder_suspended) X(holder_reconnected) X(holder_evicted)                  \
  X(waiter_granted) X(instance_suspended) X(instance_crashed)                  \
  X(overlap_beyond_margin) X(watch_resumed) X(watch_moved)                     \
  X(upgrade_refused) X(level_raised) X(old_release_shut_out)                   \
  X(message_refused) X(period_missed) X(request_repeated)                      \
  X(keys_removed_together) X(voter_behind) X(voter_stuck) X(uplink_silent)     \
  X(dead_member_evicted) X(live_member_evicted) X(drain_outlasted_member)

#define ALTHING_WORK(X)                                                        \
  X(read) X(write) X(transaction) X(fenced_write) X(renewal) X(grant)          \
  X(election_won) X(watch_event) X(instance_started) X(call_answered)          \
  X(metrics_pulled) X(entry_compared) X(snapshot_compared) X(hash_compared)    \
  X(entity_call) X(entity_read) X(entity_message) X(entity_timer)              \
  X(entity_request) X(sharded_call) X(early_takeover)                          \
  X(tree_deleted) X(job_purged) X(progress_made) X(type_paused)            \
  X(right_used) X(right_refused) X(entities_listed)

#define ALTHING_ETCD_PATHS(X)                                                  \
  X(stale_read) X(read_repeated_as_write) X(compaction) X(compaction_refused)

#define ALTHING_DATABASE_PATHS(X)                                              \
  X(commit_failed_before) X(commit_failed_after) X(commit_ran_late)            \
  X(commit_shut_out) X(database_hung)

#define ALTHING_FEATS(X)                                                       \
  ALTHING_FAULTS(X) ALTHING_RARE_PATHS(X) ALTHING_WORK(X)                      \
  ALTHING_ETCD_PATHS(X) ALTHING_DATABASE_PATHS(X)
// clang-format on

enum class feat : uint8_t {
#define ALTHING_FEAT(name) name,
  ALTHING_FEATS(ALTHING_FEAT)
#undef ALTHING_FEAT
};

/// How often each fault, rare path and error was reached.
class coverage {
public:
  void count(feat reached, uint64_t times = 1) {
    feats_.at(static_cast<size_t>(reached)) += times;
  }

  void count(errc refusal) {
    ++errors_.at(static_cast<size_t>(refusal));
  }

  void add(const coverage& other);

  /// Returns whether everything was reached. With databases, only their paths
  /// count, as such seeds have few workloads.
  bool report(std::ostream& out, bool is_on_etcd, bool has_databases) const;

private:
  std::array<uint64_t, 128> feats_{};
  std::array<uint64_t, 128> errors_{};
};

std::string_view name_of(feat reached);

} // namespace althing::simulator
