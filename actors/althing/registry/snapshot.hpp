#pragma once

#include "althing/registry/state.hpp"

#include <deque>

namespace althing::detail {

/// Saves the state as it was at construction, in parts, while writes go on in
/// between.
class snapshot_writer {
public:
  explicit snapshot_writer(registry_state& state);

  std::string next_part();

  bool is_done() const {
    return head_.empty() && keys_done_ && history_.empty();
  }

private:
  void save_sessions_and_clients(const registry_state& state);
  pb::SnapshotPart& head_with_room(size_t weight);

  key_store& keys_;
  size_t part_weight_;
  /// Sessions and retry records are bounded, so they are copied at once.
  std::deque<pb::SnapshotPart> head_;
  size_t head_weight_ = 0;
  bool keys_done_ = false;
  history::change_list history_;
};

/// Merges the next part into a state that started out empty.
void restore_part(registry_state& state, const std::string& bytes);

} // namespace althing::detail
