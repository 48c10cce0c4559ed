#pragma once

#include "althing/node/link.hpp"
#include "althing/node/node_stats.hpp"
#include "althing/requests/frame_drafts.hpp"
#include "althing/requests/refusal.hpp"

#include <map>
#include <vector>

namespace althing::detail {

/// A watch, as the node that serves it knows it.
struct watch_key {
  link_id caller;
  /// The id of the caller's request.
  uint64_t id = 0;

  friend auto operator<=>(const watch_key&, const watch_key&) = default;
};

template <class Watch>
std::vector<watch_key> keys_of(const std::map<watch_key, Watch>& watches,
                               link_id caller) {
  std::vector<watch_key> keys;
  for (auto at = watches.lower_bound({caller, 0});
       at != watches.end() && at->first.caller == caller; ++at)
    keys.push_back(at->first);
  return keys;
}

/// Gathers the answers for each caller into as few frames as possible.
class outbox {
public:
  explicit outbox(node_stats& stats) : stats_(stats) {
  }

  void add(const link_ptr& to, uint64_t id, pb::Reply&& reply);

  void add(const link_ptr& to, pb::WatchBatch&& batch);

  void end_watch(const link_ptr& to, uint64_t id, const pb::Error& reason);

  void flush();

private:
  pb::Replies& make_room(const link_ptr& to, size_t bytes);

  node_stats& stats_;
  frame_drafts drafts_;
};

} // namespace althing::detail
