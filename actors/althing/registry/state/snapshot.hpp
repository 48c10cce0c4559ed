#pragma once

#include "althing/registry/state/snapshot_head.hpp"
#include "althing/registry/state/state.hpp"

#include <deque>

namespace althing::detail {

/// Saves the state as it was at construction, in parts, while writes go on in
/// between.
class snapshot_writer {
public:
  explicit snapshot_writer(registry_state& state);

  /// Leaves out the history and the records of retries. Any number of these can
  /// be under way, and they may outlive the state.
  static snapshot_writer for_backup(const registry_state& state);

  std::string next_part();

  /// Of the keys and rows so far.
  size_t weight_saved() const {
    return weight_saved_;
  }

  bool is_done() const {
    return head_.parts.empty() && keys_.is_done && rows_.is_done
           && history_.empty();
  }

private:
  /// The records of a store, as they were at the start.
  struct source {
    /// Null if they are in `listed`.
    key_store* frozen = nullptr;
    std::deque<record_ptr> listed;
    bool is_done = false;

    /// Null at the end.
    record_ptr next();
  };

  struct head_only {};

  snapshot_writer(const registry_state& state, head_only);

  void save_retries(const registry_state& state);
  source keys_;
  /// Of entities.
  source rows_;
  size_t weight_saved_ = 0;
  size_t part_weight_;
  snapshot_head head_;
  history::change_list history_;
};

/// How this counter is stored depends on the level, which must be set first.
void set_last_client(pb::SnapshotPart::Counters& counters, uint64_t id);
uint64_t last_client_in(const pb::SnapshotPart::Counters& counters);

/// Merges the next part into a state that started out empty.
void restore_part(registry_state& state, const std::string& bytes);

} // namespace althing::detail
