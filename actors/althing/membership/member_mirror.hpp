#pragma once

#include "althing/detail/node_context.hpp"
#include "althing/membership/member_table.hpp"
#include "althing/requests/caller.hpp"

namespace althing::detail {

/// Follows the members' keys with a watch, which it resumes whenever it ends.
class member_mirror {
public:
  using observer = std::function<void(const member_table::turnover&, revision)>;

  member_mirror(const node_context& node, caller& registry, observer observe)
    : node_(node), registry_(registry), observe_(std::move(observe)) {
  }

  void run();

  instant deadline() const {
    return watch_at_;
  }

  /// The first listing has arrived.
  bool is_synced() const {
    return static_cast<bool>(revision_);
  }

  althing::revision revision() const {
    return revision_;
  }

  const member_table& table() const {
    return table_;
  }

private:
  void on_batch(pb::WatchBatch& batch);
  void on_end(const pb::Error& reason);
  void drop_missing(const pb::WatchBatch& listing);

  const node_context& node_;
  caller& registry_;
  observer observe_;
  member_table table_;
  althing::revision revision_;
  batch_assembler assembler_;
  bool needs_listing_ = true;
  instant watch_at_;
};

} // namespace althing::detail
