#pragma once

#include "althing/registry/state/state.hpp"
#include "althing/requests/outbox.hpp"

#include <set>
#include <unordered_map>

namespace althing::detail {

/// Serves watches from the history. A watch is a cursor with at most one batch
/// in flight, so a slow watcher costs no memory until it is `compacted`.
class watch_hub {
public:
  static constexpr size_t max_watches = 100'000;
  /// Over all first listings that are still being sent.
  static constexpr size_t max_listed_keys = 8'000'000;

  watch_hub(const registry_state& state, outbox& out)
    : state_(state), out_(out) {
  }

  /// Returns the answer to the request.
  pb::Reply start(const link_ptr& from, uint64_t id, const pb::Watch& request);

  void acknowledge(watch_key key);

  void cancel(watch_key key);

  void cancel_all_of(link_id caller);

  void end_all(const pb::Error& reason);

  /// The state was replaced by a snapshot.
  void rescan();

  /// Lets idle watches know how far they have come.
  void report_progress();

  /// Sends what has changed since the last call.
  void flush();

  size_t size() const {
    return watches_.size();
  }

  bool empty() const {
    return watches_.empty();
  }

  /// Some batch waits for a congested link, so `flush` should be repeated.
  bool is_blocked() const {
    return !ready_.empty();
  }

private:
  struct watch {
    link_ptr caller;
    std::string key;
    pb::Watch::Scope scope;
    /// Revisions from `next` to `until` may hold changes that are still to be
    /// staged. If `until` is 0, there are none.
    revision next;
    revision until;
    /// Whole revisions, or the first listing.
    std::deque<change> staged;
    std::optional<revision> listed_at;
    bool is_unacknowledged = false;

    bool covers(std::string_view changed) const;
  };

  struct key_hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  void scan();
  void notice(const change& latest, std::string_view watched);
  rejection list_into(watch& target);
  void stage(watch& target);
  void send_batch(watch_key key, watch& target);
  void end(watch_key key, const pb::Error& reason);

  const registry_state& state_;
  outbox& out_;
  std::map<watch_key, watch> watches_;
  std::unordered_map<std::string, std::set<watch_key>, key_hash,
                     std::equal_to<>>
    by_key_;
  std::set<watch_key> ready_;
  revision scanned_;
  size_t listed_keys_ = 0;
};

} // namespace althing::detail
