#pragma once

#include "althing/coordination/resuming_watch.hpp"
#include "althing/ids.hpp"
#include "althing/membership/member_table.hpp"

namespace althing::detail {

/// Follows the members' keys.
class member_mirror {
public:
  using observer
    = std::function<void(const member_table::turnover&, althing::revision)>;

  explicit member_mirror(observer observe) : observe_(std::move(observe)) {
  }

  /// `share` gets each batch that has news, for a mirror in another actor.
  void start(caller& registry,
             std::function<void(const pb::WatchBatch&)> share);

  void on_batch(const pb::WatchBatch& batch);

  /// The first listing has arrived.
  bool is_synced() const {
    return static_cast<bool>(revision_);
  }

  althing::revision revision() const {
    return revision_;
  }

  /// Of the last change that it has seen. Unlike `revision`, it is sure to be
  /// reached by every other mirror.
  althing::revision changed_at() const {
    return changed_at_;
  }

  const member_table& table() const {
    return table_;
  }

private:
  void drop_missing(const pb::WatchBatch& listing);

  observer observe_;
  member_table table_;
  althing::revision revision_;
  althing::revision changed_at_;
  std::shared_ptr<resuming_watch> watch_;
};

} // namespace althing::detail
