#pragma once

#include "althing/registry/state/state.hpp"

// The journal as a store of entities. It knows nothing of turns: it keeps rows,
// and checks that they come from a shard's owner.

namespace althing::detail {

/// Each shard's commit applies whole or not at all, and apart from the others.
void commit_shards(registry_state& state, const pb::CommitShards& request,
                   pb::Reply& reply);

void read_shards(const registry_state& state, const pb::ReadShards& request,
                 pb::Reply& reply);

} // namespace althing::detail
