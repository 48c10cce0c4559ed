#include "althing/registry/state/writes.hpp"

#include "althing/detail/check.hpp"
#include "althing/registry/modules/level_rules.hpp"
#include "althing/registry/modules/lock_rules.hpp"
#include "althing/registry/modules/session_rules.hpp"
#include "althing/registry/state/digest.hpp"
#include "althing/requests/operations.hpp"

#include <google/protobuf/arena.h>

#include <array>

namespace althing::detail {

namespace {

rejection dispatch(registry_state& state, pb::Request& request,
                   pb::Reply& reply) {
  auto caller = session_named_by(request);
  if (caller || !request.session().empty())
    if (auto refused = state.sessions.authenticate(caller, request.session()))
      return refused;
  if (request.has_fence())
    if (auto refused = check_fence(state, request.fence()))
      return refused;
  auto wanted = operation_of(request);
  auto* rule = wanted.how.write;
  // Skipping the write would let this replica drift from the others.
  if (rule == nullptr)
    throw fatal_error{"the journal holds a write from a newer release"};
  if (wanted.since > state.level)
    return reject::upgrade_needed(state.level, wanted.since);
  return rule({state, request, caller, reply});
}

pb::Reply run(registry_state& state, pb::Request& request) {
  pb::Reply reply;
  if (auto refused = dispatch(state, request, reply))
    *reply.mutable_error() = std::move(*refused);
  reply.set_revision(state.revision.value);
  for (const auto* each : all_modules())
    if (each->settle != nullptr)
      each->settle(state);
  return reply;
}

} // namespace

void begin_entry(registry_state& state, const pb::JournalEntry& entry) {
  ALTHING_CHECK(entry.cluster_time_us() < counter_bound);
  raise_level(state, cluster_level{entry.level()});
  state.quota_bytes = entry.quota_bytes();
  state.epoch = epoch{entry.epoch()};
  state.rebalance_on_join = entry.rebalance_on_join();
  state.time = std::max(
    state.time, cluster_time{static_cast<int64_t>(entry.cluster_time_us())});
  state.idempotency.expire(state.time);
  for (const auto* each : all_modules()) {
    if (each->begin_entry != nullptr)
      each->begin_entry(state, entry);
    if (each->settle != nullptr)
      each->settle(state);
  }
}

pb::Reply apply_write(registry_state& state, pb::Request& request) {
  // A client has no id to retry under until this has given it one.
  if (request.has_register_client()) {
    pb::Reply reply;
    operation_of(request).how.write({state, request, session_id{}, reply});
    reply.set_replicated(true);
    return reply;
  }
  return state.retries.run_once(request.write_id(), [&state, &request] {
    if (!request.has_idempotency())
      return run(state, request);
    return state.idempotency.run_once(request.idempotency(), state.time,
                                      [&] { return run(state, request); });
  });
}

bool apply_entry(registry_state& state, const std::string& bytes,
                 const write_observer& observe) {
  pb::JournalEntry entry;
  if (!entry.ParseFromString(bytes))
    return false;
  begin_entry(state, entry);
  require_understood(state, schema::journal_entry, bytes);
  // Each request would otherwise cost five more allocations.
  alignas(8) std::array<char, 32 * limits::kib> room;
  for (const auto& serialized : entry.batches()) {
    google::protobuf::Arena arena{room.data(), room.size()};
    auto& batch = *google::protobuf::Arena::CreateMessage<pb::Batch>(&arena);
    if (!batch.ParseFromString(serialized))
      return false;
    require_understood(state, schema::batch, serialized);
    for (auto& request : *batch.mutable_requests())
      observe(batch.origin(), request, apply_write(state, request));
  }
  return true;
}

uint64_t hash_of(const registry_state& state) {
  auto hash
    = digest({state.level.value, state.revision.value,
              static_cast<uint64_t>(state.time.count()),
              state.last_session.value, state.last_client, state.last_sequence,
              state.keys.hash(), state.retries.clients().size(),
              state.retries.weight(), state.idempotency.weight()});
  // A sum, so that a module of a later level adds nothing while it is empty.
  for (const auto* each : all_modules())
    if (each->hash != nullptr)
      hash += each->hash(state);
  return hash;
}

} // namespace althing::detail
