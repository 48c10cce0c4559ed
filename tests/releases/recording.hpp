// What recording a journal and replaying it share. It also compiles against
// 0.1.0, whose headers were elsewhere.

#pragma once

#include "recording.pb.h"

#if __has_include("althing/registry/state/writes.hpp")
#  include "althing/registry/state/snapshot.hpp"
#  include "althing/registry/state/writes.hpp"
#else
#  include "althing/registry/snapshot.hpp"
#  include "althing/registry/writes.hpp"
#endif

namespace althing::testing {

inline detail::registry_bounds bounds_of(const Recording::Bounds& stored) {
  using std::chrono::microseconds;
  detail::registry_bounds bounds;
  bounds.history.changes = stored.history_changes();
  bounds.history.weight = stored.history_weight();
  bounds.retries.clients = stored.retry_clients();
  bounds.retries.results_per_client = stored.retry_results_per_client();
  bounds.retries.weight = stored.retry_weight();
  bounds.idempotency.lifetime = microseconds{stored.idempotency_lifetime_us()};
  bounds.idempotency.weight = stored.idempotency_weight();
  bounds.sessions = stored.sessions();
  bounds.totals_lifetime = microseconds{stored.totals_lifetime_us()};
  bounds.snapshot_part_weight = stored.snapshot_part_weight();
  return bounds;
}

/// Trims the history first, as a replica does between entries.
inline std::vector<std::string> snapshot_of(detail::registry_state& state) {
  state.history.trim(state.bounds.history);
  std::vector<std::string> parts;
  for (detail::snapshot_writer writer{state}; !writer.is_done();)
    parts.push_back(writer.next_part());
  return parts;
}

} // namespace althing::testing
