// Who may run which instance. Where one should run is for the scheduler to say.

#pragma once

#include "althing/registry/state/edit.hpp"

namespace althing::detail {

extern const state_module placement_module;
extern const state_module rebalance_module;

rejection apply_schedule(registry_state& state, const pb::Schedule& request);

/// `caller` is a session that is alive and has shown its secret.
rejection change_instance(registry_state& state,
                          const pb::ChangeInstance& request, session_id caller,
                          pb::Reply& reply);

/// Tells the assignees whose predecessors have gone that they may start.
void ready_successors(registry_state& state);

rejection drain(registry_state& state, const pb::Drain& request,
                pb::Reply& reply);

void request_rebalance(edit change);

} // namespace althing::detail
