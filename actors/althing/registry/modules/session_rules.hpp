#pragma once

// Sessions, and the members that stand on them.

#include "althing/registry/state/state.hpp"

namespace althing::detail {

/// The session that a request acts as or on; 0 if there is none.
session_id session_named_by(const pb::Request& request);

rejection open_session(registry_state& state, const pb::OpenSession& request,
                       pb::Reply& reply);

void renew_session(registry_state& state, session_id id, pb::Reply& reply);

/// Gives the member its key, under the session `caller` or a new one.
rejection join(registry_state& state, const pb::Join& request,
               session_id caller, pb::Reply& reply);

void set_voters(registry_state& state, const pb::VoterList& voters);

} // namespace althing::detail
