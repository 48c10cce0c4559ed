#pragma once

#include "althing/detail/conversions.hpp"
#include "althing/membership/member_table.hpp"
#include "althing/node/node_context.hpp"

namespace althing::detail {

/// Tells an operator who leads, who joined and who left.
class operator_log {
public:
  explicit operator_log(const node_context& node)
    : node_(node), warn_at_(node.now() + patience) {
  }

  void on_view(const pb::ClusterView& view) {
    // Before the first leader, this node is only learning the level.
    if (std::exchange(level_, view.level()) != view.level() && epoch_ != 0)
      node_.log->info("the cluster is now at level {}", level_);
    if (!view.has_leader()) {
      if (std::exchange(has_leader_, false))
        warn_at_ = node_.now() + patience;
      return;
    }
    auto has_warned = warn_at_ == never && !has_leader_;
    if (std::exchange(epoch_, view.epoch()) != view.epoch() || has_warned)
      node_.log->info("{} leads, in epoch {}", view.leader().name(), epoch_);
    has_leader_ = true;
    warn_at_ = never;
  }

  void on_turnover(const member_table::turnover& change) const {
    if (change.left)
      node_.log->info("{} left", change.left->name());
    if (change.joined)
      node_.log->info("{} joined, as a {} at {}", change.joined->name(),
                      role_name(change.joined->role()),
                      change.joined->address());
  }

  /// Returns when to call it again.
  instant run() {
    if (node_.now() >= warn_at_) {
      warn_at_ = never;
      node_.log->warn("no leader: a majority of the voters is out of reach");
    }
    return warn_at_;
  }

private:
  /// An ordinary election is not worth a warning.
  static constexpr timespan patience = 3s;

  const node_context& node_;
  uint64_t epoch_ = 0;
  uint64_t level_ = 0;
  bool has_leader_ = false;
  instant warn_at_;
};

} // namespace althing::detail
