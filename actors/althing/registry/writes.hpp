#pragma once

// The registry's rules. Whatever is here must give the same result on every
// replica and in every later release that replays the same entries.

#include "althing/pb/journal.pb.h"
#include "althing/registry/state.hpp"

namespace althing::detail {

/// Takes over an entry's time, settings and voters, and expires sessions.
void begin_entry(registry_state& state, const pb::JournalEntry& entry);

/// Runs a validated write at most once. A refused one changes nothing.
pb::Reply apply_write(registry_state& state, pb::Request& request);

} // namespace althing::detail
