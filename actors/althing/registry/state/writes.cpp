#include "althing/registry/state/writes.hpp"

#include "althing/detail/check.hpp"
#include "althing/registry/modules/count_rules.hpp"
#include "althing/registry/modules/job_rules.hpp"
#include "althing/registry/modules/key_rules.hpp"
#include "althing/registry/modules/lock_rules.hpp"
#include "althing/registry/modules/member_rules.hpp"
#include "althing/registry/modules/name_rules.hpp"
#include "althing/registry/modules/placement_rules.hpp"
#include "althing/registry/modules/session_rules.hpp"
#include "althing/registry/state/edit.hpp"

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
  switch (request.operation_case()) {
    case pb::Request::kPut:
      return put_key(state, *request.mutable_put(), caller, reply);
    case pb::Request::kErase:
      return delete_key(state, request.erase(), caller, reply);
    case pb::Request::kTxn:
      return run_txn(state, *request.mutable_txn(), caller, reply);
    case pb::Request::kAcquire:
      return acquire(state, request.acquire(), caller, reply);
    case pb::Request::kRelease:
      return release(state, request.release(), caller);
    case pb::Request::kWithdraw:
      return withdraw(state, request.withdraw(), caller, reply);
    case pb::Request::kOpenSession:
      return open_session(state, request.open_session(), reply);
    case pb::Request::kRenewSession:
      renew_session(state, caller, reply);
      return std::nullopt;
    case pb::Request::kCloseSession:
      edit{state}.end_session(caller);
      return std::nullopt;
    case pb::Request::kJoin:
      return join(state, request.join(), caller, reply);
    case pb::Request::kChangeJob:
      return change_job(state, request.change_job(), reply);
    case pb::Request::kDrain:
      return drain(state, request.drain(), reply);
    case pb::Request::kRebalance:
      request_rebalance(edit{state});
      return std::nullopt;
    case pb::Request::kSchedule:
      return apply_schedule(state, request.schedule());
    case pb::Request::kChangeInstance:
      return change_instance(state, request.change_instance(), caller, reply);
    case pb::Request::kRegisterActor:
      return register_actor(state, *request.mutable_register_actor(), caller,
                            reply);
    case pb::Request::kUnregisterActor:
      unregister_actor(state, request.unregister_actor(), caller);
      return std::nullopt;
    case pb::Request::kSaveCounts:
      save_counts(state, request.save_counts(), caller);
      return std::nullopt;
    default:
      // Skipping it would let this replica drift from the others.
      throw fatal_error{"the journal holds a write from a newer release"};
  }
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
  if (request.has_register_client()) {
    pb::Reply reply;
    state.retries.add(++state.last_client, request.register_client().nonce());
    reply.set_client(state.last_client);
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
