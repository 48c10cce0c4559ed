#pragma once

#include "althing/coordination/resuming_watch.hpp"
#include "althing/mail/pending_send.hpp"

namespace althing::detail {

/// Follows where the actors of one job or name are. Each has a place: its
/// index, its id in a group, or 0 for a unique name.
class target_mirror {
public:
  struct target {
    std::string address;
    /// 0 while it does not run.
    uint64_t actor = 0;
    uint64_t job = 0;
  };

  target_mirror(caller& registry, const destination_name& name);

  target_mirror(const target_mirror&) = delete;
  target_mirror& operator=(const target_mirror&) = delete;

  bool is_synced() const {
    return is_synced_;
  }

  const std::map<uint64_t, target>& targets() const {
    return targets_;
  }

  /// Set if the places are those from 0 up to this, whether filled or not.
  std::optional<uint64_t> places() const {
    return places_;
  }

  bool has_place(uint64_t place) const {
    return places_ ? place < *places_ : targets_.contains(place);
  }

  /// Null unless an actor runs there.
  const target* running_at(uint64_t place) const;

  /// Empty if there is no place.
  std::optional<uint64_t> place_for(uint64_t hash) const;

  /// When an actor was last seen to go.
  instant lost_at() const {
    return lost_at_;
  }

private:
  void on_batch(const pb::WatchBatch& batch);
  void on_job_event(const pb::Event& event);
  void on_name_event(const pb::Event& event);

  environment& env_;
  bool is_job_;
  bool is_synced_ = false;
  std::map<uint64_t, target> targets_;
  std::optional<uint64_t> places_;
  uint64_t job_ = 0;
  instant lost_at_ = instant::min();
  std::shared_ptr<resuming_watch> watch_;
};

} // namespace althing::detail
