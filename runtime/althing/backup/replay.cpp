#include "althing/backup/replay.hpp"

#include "althing/detail/check.hpp"
#include "althing/registry/state/snapshot.hpp"
#include "althing/registry/state/writes.hpp"

#include <fmt/core.h>

namespace althing::detail::backup {

namespace {

bool apply_entry(registry_state& state, const std::string& bytes) try {
  pb::JournalEntry entry;
  if (!entry.ParseFromString(bytes))
    return false;
  begin_entry(state, entry);
  pb::Batch batch;
  for (const auto& serialized : entry.batches()) {
    if (!batch.ParseFromString(serialized))
      return false;
    for (auto& request : *batch.mutable_requests())
      apply_write(state, request);
  }
  return true;
} catch (const std::out_of_range&) {
  // No node would have let this write through: it names what does not exist.
  return false;
}

void forget_history(registry_state& state) {
  state.history = history{state.revision.next()};
}

} // namespace

void replay(storage::snapshot_store& snapshots, const raft::log& log,
            registry_state& state) {
  for (uint64_t number = 0; auto chunk = snapshots.read(number); ++number) {
    restore_part(state, chunk->data());
    forget_history(state);
  }
  auto index = log.base().index;
  for (const auto& entry :
       log.slice(index.next(), log.last().index, SIZE_MAX)) {
    ++index;
    if (!entry.bytes->empty() && !apply_entry(state, *entry.bytes))
      throw fatal_error{
        fmt::format("entry {} of the log cannot be applied", index.value)};
    forget_history(state);
  }
}

} // namespace althing::detail::backup
