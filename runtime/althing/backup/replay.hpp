#pragma once

#include "althing/journal/raft/core/log.hpp"
#include "althing/journal/raft/storage/snapshot_store.hpp"
#include "althing/registry/state/state.hpp"

namespace althing::detail::backup {

/// Builds the registry from a directory's snapshot and its whole log. Entries
/// past the commit index count too: that index lags on the disk, so they may
/// have been acknowledged. `state` starts out empty, and gets no history.
void replay(storage::snapshot_store& snapshots, const raft::log& log,
            registry_state& state);

} // namespace althing::detail::backup
