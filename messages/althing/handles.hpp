#pragma once

#include "althing/type_ids.hpp"

namespace althing {

/// Keys, sessions and watches. Follows the leader and retries by itself, and
/// each write applies at most once.
using registry_actor
  = caf::typed_actor<shim::signature<put_result, put_request>,
                     shim::signature<entry, get_request>,
                     shim::signature<exists_result, exists_request>,
                     shim::signature<delete_result, delete_request>,
                     shim::signature<children_result, children_request>,
                     shim::signature<list_result, list_request>,
                     shim::signature<session, open_session_request>,
                     shim::signature<empty_result, renew_session_request>,
                     shim::signature<empty_result, close_session_request>,
                     shim::signature<watch_started, watch_request>,
                     shim::signature<empty_result, cancel_watch_request>,
                     shim::signature<node_status, status_request>,
                     shim::signature<leadership, transfer_request>>;

/// Holds the producer token while its node leads. It forwards nothing:
/// without the token, every answer is `not_leader`.
using leader_actor
  = caf::typed_actor<shim::signature<leadership, confirm_leader_request>,
                     shim::signature<leadership, transfer_request>>;

/// Keeps this node in the cluster, and mirrors who else is.
using membership_actor
  = caf::typed_actor<shim::signature<member, joined_request>,
                     shim::signature<members_result, members_request>,
                     shim::signature<member, pick_request>,
                     shim::signature<empty_result, subscribe_request>,
                     shim::signature<empty_result, unsubscribe_request>>;

} // namespace althing
