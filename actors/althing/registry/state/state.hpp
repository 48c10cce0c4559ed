#pragma once

#include "althing/registry/modules/job_table.hpp"
#include "althing/registry/modules/lock_table.hpp"
#include "althing/registry/modules/session_table.hpp"
#include "althing/registry/state/history.hpp"
#include "althing/registry/state/idempotency_table.hpp"
#include "althing/registry/state/key_store.hpp"
#include "althing/registry/state/retry_table.hpp"

namespace althing::detail {

/// All replicated state: a pure function of the journal. `writes.hpp` changes
/// it, `reads.hpp` answers from it, and `snapshot.hpp` saves it.
struct registry_state {
  explicit registry_state(const registry_bounds& with = {})
    : bounds(with), retries(with.retries), idempotency(with.idempotency) {
  }

  registry_bounds bounds;
  key_store keys;
  session_table sessions;
  lock_table locks;
  job_table jobs;
  retry_table retries;
  idempotency_table idempotency;
  detail::history history;
  althing::revision revision;
  cluster_time time{};
  session_id last_session;
  uint64_t last_client = 0;
  uint64_t last_sequence = 0;
  /// From the entry being applied.
  uint64_t quota_bytes = 0;
  althing::epoch epoch;
  bool rebalance_on_join = false;

  /// Both keep the indexes in step with the keys.
  void notice(const record& added) {
    locks.notice(added);
    jobs.notice(added);
  }

  void forget(const record& removed) {
    locks.forget(removed);
    jobs.forget(removed);
  }
};

} // namespace althing::detail
