#pragma once

#include "althing/node/node_context.hpp"
#include "althing/pb/entities.pb.h"

#include <absl/container/btree_set.h>

namespace althing::detail {

/// Gives the entity calls that begin on this node their ids. A call keeps its
/// id through every retry, at any node, so that its shard runs it once.
class call_stamper {
public:
  explicit call_stamper(const node_context& node) : node_(node) {
  }

  /// `sequence` must be above all before it.
  void open(pb::CallId& id, uint64_t sequence) {
    id.set_caller(node_.process.value);
    id.set_sequence(sequence);
    id.set_born_us(static_cast<uint64_t>(node_.env->wall_now().count()));
    open_.insert(open_.end(), sequence);
  }

  /// Before each attempt.
  void refresh(pb::CallId& id) const {
    id.set_floor(*open_.begin());
  }

  /// The shard has forgotten calls as old as this one, or this node's clock is
  /// behind. Only a call that has certainly never run may pass for a new one.
  static void rejuvenate(pb::CallId& id, uint64_t horizon_us) {
    id.set_born_us(horizon_us + 1);
  }

  void close(const pb::CallId& id) {
    open_.erase(id.sequence());
  }

private:
  const node_context& node_;
  absl::btree_set<uint64_t> open_;
};

} // namespace althing::detail
