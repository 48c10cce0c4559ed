#include "althing/registry/state/writes.hpp"

#include "althing/detail/check.hpp"
#include "althing/detail/names.hpp"
#include "althing/registry/modules/key_rules.hpp"
#include "althing/registry/modules/level_rules.hpp"
#include "althing/registry/modules/lock_rules.hpp"
#include "althing/registry/modules/session_rules.hpp"
#include "althing/registry/state/digest.hpp"
#include "althing/registry/state/edit.hpp"
#include "althing/requests/operations.hpp"

#include <google/protobuf/arena.h>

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
  const auto& wanted = operation_of(request);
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

constexpr auto request_tag = wire_format::tag_of(
  pb::Batch::kRequestsFieldNumber, wire_format::delimited);

/// Does what `apply_write` would, if that is simply to succeed. No module has
/// anything to settle after a put of a key that is not reserved.
bool try_plain_put(registry_state& state, const plain_request& put) {
  if (!put.is_put || is_reserved(put.key)
      || !state.retries.is_first_run(put.client, put.nonce, put.sequence,
                                     put.floor))
    return false;
  auto current = state.keys.find(put.key);
  if ((current && current->owner)
      || check_quota(state, current ? current->weight() : 0,
                     record::overhead + put.key.size() + put.value.size()))
    return false;
  edit{state}.put(put.key, put.value, session_id{});
  state.retries.remember(
    put.sequence,
    stored_put(state.revision, put.key, state.retries.is_by_formula()));
  return true;
}

void take_settings(registry_state& state, const pb::JournalEntry& entry) {
  ALTHING_CHECK(entry.cluster_time_us() < counter_bound);
  raise_level(state, cluster_level{entry.level()});
  state.quota_bytes = entry.quota_bytes();
  state.epoch = epoch{entry.epoch()};
  state.rebalance_on_join = entry.rebalance_on_join();
  state.time = std::max(
    state.time, cluster_time{static_cast<int64_t>(entry.cluster_time_us())});
  state.idempotency.expire(state.time);
}

void begin_modules(registry_state& state, const pb::JournalEntry& entry) {
  for (const auto* each : all_modules()) {
    if (each->begin_entry != nullptr)
      each->begin_entry(state, entry);
    if (each->settle != nullptr)
      each->settle(state);
  }
}

} // namespace

void begin_entry(registry_state& state, const pb::JournalEntry& entry) {
  take_settings(state, entry);
  begin_modules(state, entry);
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
    auto& id = *request.mutable_idempotency();
    // The first attempt may have come before keys had owners.
    if (!id.owned_key().empty() && !state.idempotency.has_run(id))
      id.set_key(id.owned_key());
    id.clear_owned_key();
    return state.idempotency.run_once(id, state.time,
                                      [&] { return run(state, request); });
  });
}

/// A voter writes a batch's origin after its requests.
bool entry_runner::begin_batch(const registry_state& state,
                               std::string& serialized) {
  wire_format::reader fields{serialized};
  while (fields.bytes(pb::Batch::kRequestsFieldNumber)) {
  }
  origin_ = fields.number(pb::Batch::kOriginFieldNumber);
  if (!fields.is_at_end()) {
    pb::Batch other;
    if (!other.ParseFromString(serialized))
      return false;
    require_understood(state, schema::batch, serialized);
    origin_ = other.origin();
    other.clear_origin();
    serialized = other.SerializeAsString();
  }
  requests_ = wire_format::reader{serialized};
  return true;
}

entry_runner::outcome entry_runner::run(registry_state& state,
                                        const std::string& bytes,
                                        const write_observer& observe,
                                        step& limit,
                                        const put_observer& observe_put) {
  if (stage_ == stage::none) {
    if (!entry_.ParseFromString(bytes))
      return outcome::malformed;
    take_settings(state, entry_);
    require_understood(state, schema::journal_entry, bytes);
    stage_ = stage::expiry;
    next_batch_ = 0;
  }
  if (stage_ == stage::expiry) {
    // The sessions' module runs first, so this only does its work early.
    while (expire_a_session(state))
      if (!limit.has_room())
        return outcome::unfinished;
    begin_modules(state, entry_);
    stage_ = stage::writes;
  }
  for (;;) {
    while (requests_.rest().starts_with(request_tag)) {
      auto after = requests_;
      auto next = after.bytes(pb::Batch::kRequestsFieldNumber).value();
      auto plain = observe_put ? as_plain(next) : std::nullopt;
      if (!(plain ? limit.has_room_for(next.size()) : limit.has_room()))
        return outcome::unfinished;
      requests_ = after;
      if (plain && try_plain_put(state, *plain)) {
        observe_put(origin_, *plain);
        continue;
      }
      google::protobuf::Arena arena{room_.data(), room_.size()};
      auto& request
        = *google::protobuf::Arena::CreateMessage<pb::Request>(&arena);
      if (!request.ParseFromArray(next.data(), static_cast<int>(next.size())))
        return outcome::malformed;
      require_understood(state, schema::request, next);
      observe(origin_, request, apply_write(state, request));
    }
    if (next_batch_ == entry_.batches_size())
      break;
    if (!begin_batch(state, *entry_.mutable_batches(next_batch_++)))
      return outcome::malformed;
  }
  requests_ = wire_format::reader{{}};
  stage_ = stage::none;
  // Or it would keep the memory of the largest entries.
  entry_ = {};
  return outcome::done;
}

bool apply_entry(registry_state& state, const std::string& bytes,
                 const write_observer& observe) {
  step whole;
  entry_runner runner;
  return runner.run(state, bytes, observe, whole)
         == entry_runner::outcome::done;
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
