#pragma once

#include "althing/registry/state/state.hpp"

namespace althing::detail {

// `caller` is a session that is alive and has shown its secret, or 0.

rejection check_fence(const registry_state& state, const pb::Fence& fence);

rejection acquire(registry_state& state, const pb::Acquire& request,
                  session_id caller, pb::Reply& reply);

rejection release(registry_state& state, const pb::Release& request,
                  session_id caller);

rejection withdraw(registry_state& state, const pb::Withdraw& request,
                   session_id caller, pb::Reply& reply);

/// The node that waits normally ends a wait itself. This is for when it died.
void end_overdue_waits(registry_state& state);

/// Each grant takes a revision of its own, so no two holders share a token.
void grant_waiters(registry_state& state);

} // namespace althing::detail
