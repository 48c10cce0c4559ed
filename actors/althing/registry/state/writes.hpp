#pragma once

// The registry's rules. Whatever is here must give the same result on every
// replica and in every later release that replays the same entries.

#include "althing/pb/journal.pb.h"
#include "althing/registry/state/state.hpp"

#include <functional>

namespace althing::detail {

/// No clock or counter gets this far, and sums of less cannot overflow.
constexpr uint64_t counter_bound = uint64_t{1} << 62;

/// Takes over an entry's time, settings and voters, and expires sessions.
void begin_entry(registry_state& state, const pb::JournalEntry& entry);

/// Runs a validated write at most once. A refused one changes nothing.
pb::Reply apply_write(registry_state& state, pb::Request& request);

/// Gets each write of an entry, with its result and its proposer.
using write_observer
  = std::function<void(uint64_t origin, const pb::Request&, pb::Reply&&)>;

/// Applies a serialized `JournalEntry`. Returns false if it cannot be parsed.
bool apply_entry(registry_state& state, const std::string& bytes,
                 const write_observer& observe);

/// Equal on all voters that have applied the same entries. Each change updates
/// it, and no snapshot has to carry it.
uint64_t hash_of(const registry_state& state);

} // namespace althing::detail
