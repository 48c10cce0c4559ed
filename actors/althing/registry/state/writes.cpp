#include "althing/registry/state/writes.hpp"

#include "althing/detail/check.hpp"
#include "althing/registry/modules/lock_rules.hpp"
#include "althing/registry/modules/session_rules.hpp"
#include "althing/requests/operations.hpp"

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
  auto* rule = operation_of(request).how.write;
  // Skipping the write would let this replica drift from the others.
  if (rule == nullptr)
    throw fatal_error{"the journal holds a write from a newer release"};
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

} // namespace althing::detail
