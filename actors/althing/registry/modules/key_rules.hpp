#pragma once

#include "althing/registry/state/state.hpp"

namespace althing::detail {

// `caller` is a session that is alive and has shown its secret, or 0.

rejection put_key(registry_state& state, pb::Put& put, session_id caller,
                  pb::Reply& reply);

rejection delete_key(registry_state& state, const pb::Delete& request,
                     session_id caller, pb::Reply& reply);

rejection run_txn(registry_state& state, pb::Txn& txn, session_id caller,
                  pb::Reply& reply);

/// `no_space` if the stored data would grow past the quota.
rejection check_quota(const registry_state& state, size_t removed,
                      size_t added);

} // namespace althing::detail
