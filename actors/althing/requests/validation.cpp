#include "althing/requests/validation.hpp"

#include "althing/detail/job_keys.hpp"
#include "althing/detail/names.hpp"
#include "althing/limits.hpp"
#include "althing/requests/job_checks.hpp"
#include "althing/requests/key_checks.hpp"

namespace althing::detail {

namespace {

using std::chrono::milliseconds;

constexpr size_t max_secret_bytes = 128;
constexpr size_t max_member_bytes = 32 * limits::kib;

rejection check_page_bounds(const pb::Page& page) {
  if (page.has_limit() && page.limit() == 0)
    return reject::invalid_argument("limit", "must be at least 1");
  if (page.limit() > limits::page_entries)
    return reject::too_large("a page", limits::page_entries, "entries");
  // A claim's key holds its lock's name, escaped.
  auto longest = limits::key_bytes * (is_reserved(page.key()) ? 4 : 1);
  if (page.after().size() > longest)
    return reject::too_large("after", longest);
  return std::nullopt;
}

rejection check_page(pb::Page& page) {
  if (auto refused = check_page_bounds(page))
    return refused;
  return check_any_key(*page.mutable_key());
}

rejection check_session_page(const pb::Page& page) {
  if (!page.after().empty() && !parse_number(page.after()))
    return reject::invalid_argument("after", "must be a session id");
  return check_page_bounds(page);
}

rejection check_job_page(pb::Page& page) {
  page.set_key(trim_slashes(page.key()));
  if (auto rule = check_job_scope(page.key()))
    return reject::invalid_argument("within", *rule);
  return check_page_bounds(page);
}

rejection check_watch(pb::Watch& watch) {
  if (!pb::Watch::Scope_IsValid(watch.scope()))
    return reject::invalid_argument("scope",
                                    "must be key, descendants or tree");
  if (watch.has_from() && watch.initial())
    return reject::invalid_argument("from", "cannot be combined with initial");
  return check_any_key(*watch.mutable_key());
}

rejection check_new_session(const pb::OpenSession& session) {
  if (session.ttl_ms() < static_cast<uint64_t>(limits::min_ttl.count())
      || session.ttl_ms() > static_cast<uint64_t>(limits::max_ttl.count()))
    return reject::invalid_argument("ttl_ms", "must be from 500 ms to 24 h");
  if (session.salt().size() > max_secret_bytes / 2)
    return reject::too_large("a secret", max_secret_bytes / 2);
  return std::nullopt;
}

rejection check_existing_session(const pb::SessionRef& session,
                                 const std::string& secret) {
  if (secret.empty())
    return reject::with(errc::forbidden, "the session's secret is required");
  if (session.id() == 0)
    return reject::session_expired(session_id{});
  return std::nullopt;
}

rejection check_join(pb::Join& join, const link& from) {
  if (from.role == pb::CLIENT)
    return reject::with(errc::forbidden, "a client cannot join as a member");
  auto& member = *join.mutable_member();
  member.set_name(from.name);
  member.set_role(from.role);
  member.set_status(pb::Member::UP);
  if (member.ByteSizeLong() > max_member_bytes)
    return reject::too_large("a member's description", max_member_bytes);
  if (!is_printable(member.address()) || !is_printable(member.http()))
    return reject::invalid_argument("address", "must be printable");
  if (auto refused = check_labels(member.labels(), "label"))
    return refused;
  for (const auto& type : member.job_types())
    if (auto rule = check_job_type(type))
      return reject::invalid_argument("job type", *rule);
  return check_new_session(join.session());
}

rejection check_voter_change(pb::VoterChange& change, const link& from) {
  if (!change.remove()) {
    if (from.role != pb::VOTER)
      return reject::with(errc::forbidden, "only a voter can enlist itself");
    change.set_name(from.name);
    change.set_directory(from.directory);
  }
  if (auto rule = check_node_name(change.name()))
    return reject::invalid_argument("name", *rule);
  return std::nullopt;
}

/// Empty if any client may make the request.
std::string_view admin_act_in(const pb::Request& request) {
  auto is_forced
    = [](const pb::Txn::Operation& x) { return x.erase().force(); };
  const auto& txn = request.txn();
  if (request.erase().force()
      || std::any_of(txn.then().begin(), txn.then().end(), is_forced)
      || std::any_of(txn.otherwise().begin(), txn.otherwise().end(), is_forced))
    return "force a delete";
  if (request.release().force())
    return "force a release";
  switch (request.operation_case()) {
    case pb::Request::kChangeVoters:
      return "change the voters";
    case pb::Request::kDrain:
      return "drain a member";
    case pb::Request::kTransfer:
      return "transfer the leadership";
    case pb::Request::kBackup:
      return "take a backup";
    default:
      return {};
  }
}

rejection check_own_lock(std::string& name) {
  if (auto refused = check_lock("lock", name))
    return refused;
  if (is_reserved("/" + name))
    return reject::with(errc::forbidden, "this lock name is reserved");
  return std::nullopt;
}

rejection check_holder(const std::string& holder) {
  if (holder.size() > limits::holder_bytes)
    return reject::too_large("a holder name", limits::holder_bytes);
  if (!is_printable(holder))
    return reject::invalid_argument("holder",
                                    "must be UTF-8 without control characters");
  return std::nullopt;
}

rejection check_acquire(pb::Acquire& acquire, bool has_session) {
  if (auto refused = check_own_lock(*acquire.mutable_lock()))
    return refused;
  if (!has_session)
    return reject::invalid_argument("session", "is required for a lock");
  if (!pb::Acquire::Mode_IsValid(acquire.mode()))
    return reject::invalid_argument("mode",
                                    "must be exclusive, shared or preempt");
  if (acquire.value().size() > limits::lock_value_bytes)
    return reject::too_large("a lock's value", limits::lock_value_bytes);
  return check_holder(acquire.holder());
}

rejection check_guards(pb::Request& request) {
  constexpr size_t max_idempotency_key_bytes = 256;
  if (request.idempotency().key().size() > max_idempotency_key_bytes)
    return reject::too_large("an Idempotency-Key", max_idempotency_key_bytes);
  if (!request.has_fence())
    return std::nullopt;
  if (!request.has_put() && !request.has_erase() && !request.has_txn())
    return reject::invalid_argument("fence_lock",
                                    "applies only to writes of keys");
  return check_lock("fence_lock", *request.mutable_fence()->mutable_lock());
}

rejection check_operation(pb::Request& request, const link& from) {
  switch (request.operation_case()) {
    case pb::Request::kPut:
      return check_put(*request.mutable_put(), !request.session().empty());
    case pb::Request::kErase:
      return check_delete(*request.mutable_erase());
    case pb::Request::kTxn:
      return check_txn(*request.mutable_txn(), !request.session().empty());
    case pb::Request::kAcquire:
      return check_acquire(*request.mutable_acquire(),
                           !request.session().empty());
    case pb::Request::kRelease:
      if (auto refused = check_holder(request.release().holder()))
        return refused;
      return check_own_lock(*request.mutable_release()->mutable_lock());
    case pb::Request::kWithdraw:
      return check_own_lock(*request.mutable_withdraw()->mutable_lock());
    case pb::Request::kLock:
      return check_lock("lock", *request.mutable_lock()->mutable_key());
    case pb::Request::kLocks:
      return check_page_bounds(request.locks());
    case pb::Request::kGet:
      return check_single_key(*request.mutable_get()->mutable_key());
    case pb::Request::kExists:
      return check_single_key(*request.mutable_exists()->mutable_key());
    case pb::Request::kChildren:
      return check_page(*request.mutable_children());
    case pb::Request::kList:
      return check_page(*request.mutable_list());
    case pb::Request::kSessions:
      return check_session_page(request.sessions());
    case pb::Request::kWatch:
      return check_watch(*request.mutable_watch());
    case pb::Request::kOpenSession:
      return check_new_session(request.open_session());
    case pb::Request::kRenewSession:
      return check_existing_session(request.renew_session(), request.session());
    case pb::Request::kCloseSession:
      return check_existing_session(request.close_session(), request.session());
    case pb::Request::kJoin:
      return check_join(*request.mutable_join(), from);
    case pb::Request::kPick:
      return check_labels(request.pick().labels(), "label");
    case pb::Request::kChangeJob:
      return check_job_change(*request.mutable_change_job());
    case pb::Request::kJob:
      return check_job(*request.mutable_job()->mutable_path());
    case pb::Request::kJobs:
      return check_job_page(*request.mutable_jobs());
    case pb::Request::kDrain:
      return check_member_name(request.drain().member());
    case pb::Request::kLoads:
      return request.loads().key().empty()
               ? std::nullopt
               : check_member_name(request.loads().key());
    case pb::Request::kLookup:
      return check_actor_name(*request.mutable_lookup()->mutable_key());
    case pb::Request::kPickActor:
      return check_actor_name(*request.mutable_pick_actor()->mutable_key());
    case pb::Request::kNames:
      return check_page_bounds(request.names());
    case pb::Request::kCall:
      return check_call(*request.mutable_call());
    case pb::Request::kMetrics:
      return check_metrics_query(request.metrics());
    case pb::Request::kPull:
      if (auto refused = check_member_name(request.pull().member()))
        return refused;
      return check_metrics_query(request.pull().query());
    case pb::Request::kSchedule:
    case pb::Request::kChangeInstance:
    case pb::Request::kRegisterActor:
    case pb::Request::kUnregisterActor:
    case pb::Request::kSaveCounts:
    case pb::Request::kSavedCounts:
      return check_member_request(request, from);
    case pb::Request::kChangeVoters:
      return check_voter_change(*request.mutable_change_voters(), from);
    case pb::Request::kTransfer:
      // Were it a future one, each new leader would hand over again.
      request.mutable_transfer()->clear_epoch();
      if (const auto& to = request.transfer().to(); !to.empty())
        if (auto rule = check_node_name(to))
          return reject::invalid_argument("to", *rule);
      return std::nullopt;
    case pb::Request::kRegisterClient:
    case pb::Request::kMembers:
    case pb::Request::kRebalance:
    case pb::Request::kBackup:
    case pb::Request::kHealth:
    case pb::Request::kStatus:
      return std::nullopt;
    case pb::Request::OPERATION_NOT_SET:
      break;
  }
  return reject::invalid_argument("operation", "is unknown to this node");
}

} // namespace

rejection check_client_rights(const pb::Request& request) {
  if (auto act = admin_act_in(request); !act.empty())
    return reject::with(errc::forbidden,
                        "only an admin's certificate may " + std::string{act});
  return std::nullopt;
}

rejection validate(pb::Request& request, const link& from) {
  if (auto refused
      = from.is_admin ? std::nullopt : check_client_rights(request))
    return refused;
  if (auto refused = check_operation(request, from))
    return refused;
  if (auto refused = check_guards(request))
    return refused;
  if (request.ByteSizeLong() > limits::request_bytes)
    return reject::too_large("a request", limits::request_bytes);
  if (milliseconds{request.timeout_ms()} > limits::max_timeout)
    return reject::invalid_argument("timeout_ms", "must be at most one hour");
  if (request.stale()
      && (is_write(request) || is_delegated(request) || request.has_transfer()
          || request.has_change_voters()))
    return reject::invalid_argument("stale", "applies only to reads");
  if (const auto& secret = request.session();
      !secret.empty()
      && (secret.size() > max_secret_bytes || !session_of(secret))
      && !request.has_renew_session() && !request.has_close_session())
    return reject::with(errc::forbidden, "this is not a session's secret");
  return std::nullopt;
}

} // namespace althing::detail
