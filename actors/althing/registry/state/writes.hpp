#pragma once

// The registry's rules. Whatever is here must give the same result on every
// replica and in every later release that replays the same entries.

#include "althing/pb/journal.pb.h"
#include "althing/registry/state/state.hpp"

namespace althing::detail {

/// No clock or counter gets this far, and sums of less cannot overflow.
constexpr uint64_t counter_bound = uint64_t{1} << 62;

/// Takes over an entry's time, settings and voters, and expires sessions.
void begin_entry(registry_state& state, const pb::JournalEntry& entry);

/// Runs a validated write at most once. A refused one changes nothing.
pb::Reply apply_write(registry_state& state, pb::Request& request);

} // namespace althing::detail
