#pragma once

#include "althing/leader/journal_types.hpp"
#include "althing/node/node_context.hpp"

#include <deque>
#include <map>

namespace althing::detail {

/// Notices when two voters have different states after the same entry, which
/// only a bug or damaged memory can cause. Each follower tells the leader its
/// hash, and the leader answers with its own. Nothing else depends on this.
class hash_monitor {
public:
  static constexpr timespan report_interval = 1s;

  /// A voter that lags by more entries is compared once it has caught up.
  static constexpr size_t kept_hashes = 4'096;

  /// A mismatch that is not seen again for this long is forgotten, as its voter
  /// has stopped or has been replaced.
  static constexpr timespan mismatch_lifetime = 10s;

  /// Sends to the registry actor of the named voter, or drops the message.
  using sender = std::function<void(const std::string&, const pb::StateHash&)>;

  hash_monitor(const node_context& node, sender send)
    : node_(node), send_(std::move(send)) {
  }

  /// Takes the hash after each entry. A gap, as after a snapshot, drops those
  /// before it.
  void add(log_index applied, uint64_t hash);

  /// Call it after a run of `add`.
  void run(const pb::ClusterView& view);

  void receive(const std::string& from, const pb::StateHash& theirs);

private:
  struct mismatch {
    log_index first;
    instant forget_at;
  };

  void compare(const std::string& with, const pb::StateHash& theirs);
  void send_own(const std::string& to, log_index index, bool is_answer) const;
  uint64_t hash_at(log_index index) const;
  void publish() const;

  const node_context& node_;
  sender send_;
  /// The last is that after `applied_`.
  std::deque<uint64_t> hashes_;
  log_index applied_;
  instant report_at_;
  /// The latest report of each voter that is ahead of this one.
  std::map<std::string, pb::StateHash> early_;
  std::map<std::string, mismatch> mismatches_;
};

} // namespace althing::detail
