// The totals of the counters that members have saved.

#pragma once

#include "althing/registry/state/edit.hpp"

namespace althing::detail {

extern const state_module totals_module;

/// `caller` is a session that is alive and has shown its secret. Safe to
/// repeat.
void save_counts(registry_state& state, const pb::CountBatch& batch,
                 session_id caller);

/// For a job that does not exist any more.
void keep_totals_for_a_while(const registry_state& state, edit& change,
                             job_id job);

rejection read_saved_counts(const registry_state& state,
                            const pb::MetricsQuery& query, pb::Reply& reply);

} // namespace althing::detail
