#pragma once

#include "althing/pb/journal.pb.h"

#include <optional>
#include <span>
#include <string_view>

namespace althing::detail {

class edit;
class record;
class snapshot_head;
struct registry_state;

/// One feature of the state machine, such as locks or jobs. A module keeps its
/// data in the reserved keys under its prefix, and derives its indexes from
/// those keys. Snapshots, watches and the expiry of sessions then serve the
/// module unchanged. Every hook may be null.
struct state_module {
  /// Empty if the module has no keys.
  std::string_view prefix{};

  /// A key at or below the prefix has come or gone. A change is both.
  void (*index)(registry_state&, const record&, bool is_added) = nullptr;

  /// Runs before an entry's writes, once cluster time has advanced.
  void (*begin_entry)(registry_state&, const pb::JournalEntry&) = nullptr;

  /// Draws the consequences of changes, such as granting a lock that has become
  /// free. Runs after the module's `begin_entry`, and after every write.
  void (*settle)(registry_state&) = nullptr;

  /// A member has joined, or has changed what it offers.
  void (*on_join)(const registry_state&, edit&) = nullptr;

  /// Lets the keys under the prefix serve in fences, as locks do.
  std::optional<pb::Claim> (*holder_of)(const registry_state&,
                                        std::string_view key)
    = nullptr;

  /// These three are for state that is not in keys. The hash is taken after
  /// every entry, so it must be kept up to date and not computed here.
  void (*save)(const registry_state&, snapshot_head&) = nullptr;
  void (*load)(registry_state&, const pb::SnapshotPart&) = nullptr;
  uint64_t (*hash)(const registry_state&) = nullptr;
};

/// In the order in which their hooks run.
std::span<const state_module* const> all_modules();

/// Null if the key is under no module's prefix.
const state_module* module_of(std::string_view key);

} // namespace althing::detail
