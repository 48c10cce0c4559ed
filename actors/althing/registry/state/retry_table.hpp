#pragma once

#include "althing/pb/journal.pb.h"
#include "althing/registry/state/bounds.hpp"
#include "althing/registry/state/stored_reply.hpp"

#include <absl/container/btree_map.h>

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>

namespace althing::detail {

/// The results of recent writes, so that a retry is answered and not run again.
class retry_table {
public:
  struct client {
    uint64_t id = 0;
    uint64_t nonce = 0;
    /// No write below this sequence is ever run.
    uint64_t floor = 0;
    /// By sequence.
    absl::btree_map<uint64_t, stored_reply> results;
  };

  explicit retry_table(retry_bounds bounds) : bounds_(bounds) {
  }

  /// Least recently used first.
  const std::list<client>& clients() const {
    return clients_;
  }

  /// Does nothing for a known client. Ids must never be given out twice: a
  /// client that was evicted must stay unknown.
  void add(uint64_t id, uint64_t nonce, uint64_t floor = 0);

  /// Stores a result of the client that was added or used last.
  void remember(uint64_t sequence, stored_reply result);

  /// Calls `run` only if the write is certain not to have run before.
  pb::Reply run_once(const pb::WriteId& id,
                     const std::function<pb::Reply()>& run);

  /// Null unless the write has run, and its result is still kept.
  const stored_reply* result_of(uint64_t client_id, uint64_t nonce,
                                uint64_t sequence) const;

  /// The same, as `run_once` would repeat it.
  std::optional<pb::Reply> recall(const pb::WriteId& id) const;

  /// For a write whose result is then passed to `remember`, in place of
  /// `run_once`. If this is false, that must be called after all.
  bool is_first_run(uint64_t client_id, uint64_t nonce, uint64_t sequence,
                    uint64_t floor);

  bool is_by_formula() const {
    return is_by_formula_;
  }

  /// For the results that are stored from now on. See `stored_reply`.
  void weigh_by_formula() {
    is_by_formula_ = true;
  }

  size_t weight() const {
    return weight_;
  }

private:
  pb::Reply run_first(uint64_t sequence, const std::function<pb::Reply()>& run);
  void store(client& of, uint64_t sequence, stored_reply result);
  void raise_floor(client& of, uint64_t floor);
  void evict();

  retry_bounds bounds_;
  std::list<client> clients_;
  std::map<uint64_t, std::list<client>::iterator> by_id_;
  size_t weight_ = 0;
  bool is_by_formula_ = false;
};

} // namespace althing::detail
