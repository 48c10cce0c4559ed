#pragma once

// Makes the public types known to CAF. Their ids and fields cross the network
// when a handle is published, so ids are only ever added at the end, and a
// released struct gets no further field.

#include "althing/errc.hpp"
#include "althing/error_details.hpp"
#include "althing/jobs.hpp"
#include "althing/keys.hpp"
#include "althing/leaders.hpp"
#include "althing/locks.hpp"
#include "althing/members.hpp"
#include "althing/metrics.hpp"
#include "althing/named_actors.hpp"
#include "althing/sessions.hpp"
#include "althing/shim/types.hpp"
#include "althing/transactions.hpp"
#include "althing/watches.hpp"

namespace althing {

/// A watch's last message. After `no_leader`, watch again from `resume_from`.
/// After `compacted`, start over with a listing.
struct watch_ended {
  watch_id id{};
  caf::error reason{};
  /// 0 if the first listing never arrived.
  revision resume_from{};
};

ALTHING_INSPECT_ENUM(errc)
ALTHING_INSPECT_ENUM(event_kind)
ALTHING_INSPECT_ENUM(instance_status)
ALTHING_INSPECT_ENUM(key_type)
ALTHING_INSPECT_ENUM(member_role)
ALTHING_INSPECT_ENUM(member_status)
ALTHING_INSPECT_ENUM(lock_mode)
ALTHING_INSPECT_ENUM(session_state)
ALTHING_INSPECT_ENUM(txn_kind)
ALTHING_INSPECT_ENUM(voter_state)
ALTHING_INSPECT_ENUM(watch_scope)

ALTHING_INSPECT(cluster_id, x.value)
ALTHING_INSPECT(cluster_level, x.value)
ALTHING_INSPECT(epoch, x.value)
ALTHING_INSPECT(incarnation, x.value)
ALTHING_INSPECT(job_id, x.value)
ALTHING_INSPECT(revision, x.value)
ALTHING_INSPECT(session_id, x.value)
ALTHING_INSPECT(watch_id, x.value)

ALTHING_INSPECT(call_options, x.timeout, x.forward)
ALTHING_INSPECT(empty_result)

ALTHING_INSPECT(session, x.id, x.secret, x.ttl)
ALTHING_INSPECT(open_session_request, x.ttl, x.options)
ALTHING_INSPECT(renew_session_request, x.session, x.options)
ALTHING_INSPECT(close_session_request, x.session, x.options)

ALTHING_INSPECT(entry, x.key, x.value, x.revision, x.type, x.owner)
ALTHING_INSPECT(put_request, x.key, x.value, x.type, x.session, x.if_revision,
                x.sequence, x.fence, x.options)
ALTHING_INSPECT(put_result, x.key, x.revision)
ALTHING_INSPECT(get_request, x.key, x.stale, x.options)
ALTHING_INSPECT(exists_request, x.key, x.stale, x.options)
ALTHING_INSPECT(exists_result, x.exists, x.revision)
ALTHING_INSPECT(delete_request, x.key, x.session, x.if_revision, x.force,
                x.recursive, x.fence, x.options)
ALTHING_INSPECT(delete_result, x.revision, x.deleted)
ALTHING_INSPECT(children_request, x.key, x.limit, x.after, x.stale, x.options)
ALTHING_INSPECT(children_result, x.children, x.more, x.revision)
ALTHING_INSPECT(list_request, x.key, x.limit, x.after, x.stale, x.options)
ALTHING_INSPECT(list_result, x.entries, x.more, x.revision)

ALTHING_INSPECT(event, x.kind, x.entry)
ALTHING_INSPECT(watch_request, x.key, x.scope, x.from, x.initial, x.options)
ALTHING_INSPECT(watch_started, x.id, x.revision)
ALTHING_INSPECT(watch_update, x.id, x.events, x.revision, x.initial)
ALTHING_INSPECT(watch_ended, x.id, x.reason, x.resume_from)
ALTHING_INSPECT(cancel_watch_request, x.id)

ALTHING_INSPECT(node_address, x.name, x.address, x.http)
ALTHING_INSPECT(member, x.name, x.incarnation, x.role, x.status, x.address,
                x.http, x.labels, x.job_types)
ALTHING_INSPECT(joined_request, x.timeout)
ALTHING_INSPECT(members_request)
ALTHING_INSPECT(members_result, x.members, x.revision)
ALTHING_INSPECT(pick_member_request, x.role, x.labels)
ALTHING_INSPECT(subscribe_request)
ALTHING_INSPECT(unsubscribe_request)
ALTHING_INSPECT(member_joined, x.member, x.revision)
ALTHING_INSPECT(member_left, x.member, x.revision)

ALTHING_INSPECT(status_request)
ALTHING_INSPECT(node_status, x.name, x.cluster, x.role, x.is_leader, x.leader,
                x.epoch, x.revision)
ALTHING_INSPECT(confirm_leader_request)
ALTHING_INSPECT(leadership, x.leader, x.epoch)
ALTHING_INSPECT(transfer_request, x.to, x.options)
ALTHING_INSPECT(leader_changed, x.leader, x.epoch)
ALTHING_INSPECT(remove_voter_request, x.name, x.options)
ALTHING_INSPECT(voter_info, x.name, x.address, x.is_learner, x.state, x.lag)
ALTHING_INSPECT(voters_result, x.voters, x.problems)
ALTHING_INSPECT(voters_request, x.options)
ALTHING_INSPECT(upgrade_request, x.options)
ALTHING_INSPECT(upgrade_result, x.level)
ALTHING_INSPECT(member_release, x.name, x.release, x.max_level)
ALTHING_INSPECT(releases_request, x.options)
ALTHING_INSPECT(releases_result, x.level, x.upgrade_due, x.members)

ALTHING_INSPECT(keep_session_request, x.ttl, x.options)
ALTHING_INSPECT(session_changed, x.id, x.state)
ALTHING_INSPECT(session_info, x.id, x.ttl, x.keys, x.locks)
ALTHING_INSPECT(sessions_request, x.limit, x.after, x.stale, x.options)
ALTHING_INSPECT(sessions_result, x.sessions, x.more)
ALTHING_INSPECT(ready_request, x.timeout)
ALTHING_INSPECT(fence, x.lock, x.token)
ALTHING_INSPECT(txn_condition, x.key, x.revision, x.value)
ALTHING_INSPECT(txn_operation, x.kind, x.key, x.value, x.type, x.sequence,
                x.recursive)
ALTHING_INSPECT(txn_outcome, x.key, x.entry, x.deleted)
ALTHING_INSPECT(txn_request, x.conditions, x.then, x.otherwise, x.session,
                x.fence, x.options)
ALTHING_INSPECT(txn_result, x.succeeded, x.revision, x.results)
ALTHING_INSPECT(claim, x.session, x.holder, x.token, x.value, x.mode, x.count)
ALTHING_INSPECT(lock_info, x.lock, x.holders, x.waiters)
ALTHING_INSPECT(grant, x.lock, x.token, x.holder)
ALTHING_INSPECT(acquire_request, x.lock, x.session, x.mode, x.wait, x.holder,
                x.value, x.tied, x.options)
ALTHING_INSPECT(release_request, x.lock, x.session, x.holder, x.force,
                x.options)
ALTHING_INSPECT(get_lock_request, x.lock, x.stale, x.options)
ALTHING_INSPECT(locks_request, x.limit, x.after, x.stale, x.options)
ALTHING_INSPECT(locks_result, x.locks, x.more)
ALTHING_INSPECT(lock_lost, x.grant)
ALTHING_INSPECT(observe_lock_request, x.lock, x.options)
ALTHING_INSPECT(campaign_request, x.lock, x.value, x.ttl)
ALTHING_INSPECT(resign_request, x.lock)
ALTHING_INSPECT(elected, x.grant)
ALTHING_INSPECT(stand_by, x.lock)

ALTHING_INSPECT(job_spec, x.path, x.type, x.instances, x.every_member, x.labels,
                x.config, x.stopped)
ALTHING_INSPECT(job_version, x.id, x.version)
ALTHING_INSPECT(put_job_request, x.spec, x.version, x.options)
ALTHING_INSPECT(start_job_request, x.path, x.version, x.options)
ALTHING_INSPECT(stop_job_request, x.path, x.version, x.options)
ALTHING_INSPECT(delete_job_request, x.path, x.version, x.options)
ALTHING_INSPECT(assignment, x.index, x.member, x.status, x.fence, x.restarts,
                x.last_error)
ALTHING_INSPECT(job_info, x.spec, x.id, x.version, x.running, x.obstacle,
                x.assignments)
ALTHING_INSPECT(get_job_request, x.path, x.stale, x.options)
ALTHING_INSPECT(job_exists_result, x.exists)
ALTHING_INSPECT(job_exists_request, x.path, x.stale, x.options)
ALTHING_INSPECT(jobs_result, x.jobs, x.more)
ALTHING_INSPECT(jobs_request, x.within, x.limit, x.after, x.stale, x.options)
ALTHING_INSPECT(member_load, x.member, x.draining, x.instances)
ALTHING_INSPECT(drain_request, x.member, x.undo, x.options)
ALTHING_INSPECT(rebalance_request, x.options)
ALTHING_INSPECT(loads_result, x.loads, x.rebalancing)
ALTHING_INSPECT(loads_request, x.options)
ALTHING_INSPECT(call_job_result, x.reply)
ALTHING_INSPECT(call_job_request, x.path, x.body, x.instance, x.key, x.options)
ALTHING_INSPECT(registration, x.name, x.id, x.member, x.group)
ALTHING_INSPECT(name_info, x.name, x.actors)
ALTHING_INSPECT(get_name_request, x.name, x.stale, x.options)
ALTHING_INSPECT(pick_actor_request, x.name, x.stale, x.options)
ALTHING_INSPECT(names_result, x.names, x.more)
ALTHING_INSPECT(names_request, x.limit, x.after, x.stale, x.options)
ALTHING_INSPECT(observe_name_request, x.name, x.options)
ALTHING_INSPECT(name_lost, x.name)
ALTHING_INSPECT(series, x.job, x.name, x.tags, x.is_gauge, x.value, x.member,
                x.instance, x.attempt)
ALTHING_INSPECT(job_metrics, x.job, x.totals, x.rates, x.series)
ALTHING_INSPECT(metrics_result, x.jobs, x.missing)
ALTHING_INSPECT(metrics_request, x.jobs, x.prefixes, x.options)
ALTHING_INSPECT(pull_result, x.series)
ALTHING_INSPECT(pull_request, x.member, x.jobs, x.prefixes, x.direct, x.options)

ALTHING_INSPECT(not_leader_details, x.message, x.leader, x.epoch)
ALTHING_INSPECT(no_leader_details, x.message)
ALTHING_INSPECT(outcome_unknown_details, x.message)
ALTHING_INSPECT(timeout_details, x.message)
ALTHING_INSPECT(not_a_member_details, x.message, x.caller)
ALTHING_INSPECT(caller_not_leader_details, x.message, x.caller, x.leader,
                x.epoch)
ALTHING_INSPECT(not_owner_details, x.message, x.key, x.owner, x.caller)
ALTHING_INSPECT(not_lock_owner_details, x.message, x.lock, x.caller)
ALTHING_INSPECT(forbidden_details, x.message)
ALTHING_INSPECT(type_mismatch_details, x.message, x.key, x.type)
ALTHING_INSPECT(lock_held_details, x.message, x.lock, x.holders)
ALTHING_INSPECT(fenced_details, x.message, x.lock, x.token)
ALTHING_INSPECT(outdated_details, x.message, x.stored, x.requested)
ALTHING_INSPECT(unsafe_change_details, x.message)
ALTHING_INSPECT(conflict_details, x.message, x.key, x.revision)
ALTHING_INSPECT(session_expired_details, x.message, x.session)
ALTHING_INSPECT(compacted_details, x.message, x.oldest)
ALTHING_INSPECT(not_found_details, x.message)
ALTHING_INSPECT(no_server_available_details, x.message, x.name)
ALTHING_INSPECT(invalid_argument_details, x.message, x.field)
ALTHING_INSPECT(too_large_details, x.message, x.limit)
ALTHING_INSPECT(overloaded_details, x.message)
ALTHING_INSPECT(no_space_details, x.message)
ALTHING_INSPECT(node_failed_details, x.message)
ALTHING_INSPECT(upgrade_needed_details, x.message, x.level, x.needed)

} // namespace althing

// clang-format off
CAF_BEGIN_TYPE_ID_BLOCK(althing_errors, ALTHING_FIRST_TYPE_ID)
  CAF_ADD_TYPE_ID(althing_errors, (althing::errc))
#define ALTHING_ADD_ERROR(name, code, text, status, sentence)                  \
  CAF_ADD_ATOM(althing_errors, althing, name##_atom, text)                     \
  CAF_ADD_TYPE_ID(althing_errors, (althing::name##_details))
  ALTHING_ERRORS(ALTHING_ADD_ERROR)
#undef ALTHING_ADD_ERROR
CAF_END_TYPE_ID_BLOCK(althing_errors)

#define ALTHING_ADD_TYPE(name) CAF_ADD_TYPE_ID(althing_types, (althing::name))
CAF_BEGIN_TYPE_ID_BLOCK(althing_types, ALTHING_FIRST_TYPE_ID + 100)
  ALTHING_ADD_TYPE(empty_result)
  ALTHING_ADD_TYPE(session)
  ALTHING_ADD_TYPE(open_session_request)
  ALTHING_ADD_TYPE(renew_session_request)
  ALTHING_ADD_TYPE(close_session_request)
  ALTHING_ADD_TYPE(entry)
  ALTHING_ADD_TYPE(put_request)
  ALTHING_ADD_TYPE(put_result)
  ALTHING_ADD_TYPE(get_request)
  ALTHING_ADD_TYPE(exists_request)
  ALTHING_ADD_TYPE(exists_result)
  ALTHING_ADD_TYPE(delete_request)
  ALTHING_ADD_TYPE(delete_result)
  ALTHING_ADD_TYPE(children_request)
  ALTHING_ADD_TYPE(children_result)
  ALTHING_ADD_TYPE(list_request)
  ALTHING_ADD_TYPE(list_result)
  ALTHING_ADD_TYPE(watch_request)
  ALTHING_ADD_TYPE(watch_started)
  ALTHING_ADD_TYPE(watch_update)
  ALTHING_ADD_TYPE(watch_ended)
  ALTHING_ADD_TYPE(cancel_watch_request)
  ALTHING_ADD_TYPE(member)
  ALTHING_ADD_TYPE(joined_request)
  ALTHING_ADD_TYPE(members_request)
  ALTHING_ADD_TYPE(members_result)
  ALTHING_ADD_TYPE(pick_member_request)
  ALTHING_ADD_TYPE(subscribe_request)
  ALTHING_ADD_TYPE(unsubscribe_request)
  ALTHING_ADD_TYPE(member_joined)
  ALTHING_ADD_TYPE(member_left)
  ALTHING_ADD_TYPE(status_request)
  ALTHING_ADD_TYPE(node_status)
  ALTHING_ADD_TYPE(confirm_leader_request)
  ALTHING_ADD_TYPE(leadership)
  ALTHING_ADD_TYPE(transfer_request)
  ALTHING_ADD_TYPE(leader_changed)
  ALTHING_ADD_TYPE(keep_session_request)
  ALTHING_ADD_TYPE(session_changed)
  ALTHING_ADD_TYPE(sessions_request)
  ALTHING_ADD_TYPE(sessions_result)
  ALTHING_ADD_TYPE(ready_request)
  ALTHING_ADD_TYPE(txn_request)
  ALTHING_ADD_TYPE(txn_result)
  ALTHING_ADD_TYPE(lock_info)
  ALTHING_ADD_TYPE(grant)
  ALTHING_ADD_TYPE(acquire_request)
  ALTHING_ADD_TYPE(release_request)
  ALTHING_ADD_TYPE(get_lock_request)
  ALTHING_ADD_TYPE(locks_request)
  ALTHING_ADD_TYPE(locks_result)
  ALTHING_ADD_TYPE(lock_lost)
  ALTHING_ADD_TYPE(observe_lock_request)
  ALTHING_ADD_TYPE(campaign_request)
  ALTHING_ADD_TYPE(resign_request)
  ALTHING_ADD_TYPE(elected)
  ALTHING_ADD_TYPE(stand_by)
  ALTHING_ADD_TYPE(put_job_request)
  ALTHING_ADD_TYPE(start_job_request)
  ALTHING_ADD_TYPE(stop_job_request)
  ALTHING_ADD_TYPE(delete_job_request)
  ALTHING_ADD_TYPE(get_job_request)
  ALTHING_ADD_TYPE(job_exists_request)
  ALTHING_ADD_TYPE(jobs_request)
  ALTHING_ADD_TYPE(drain_request)
  ALTHING_ADD_TYPE(rebalance_request)
  ALTHING_ADD_TYPE(loads_request)
  ALTHING_ADD_TYPE(call_job_request)
  ALTHING_ADD_TYPE(get_name_request)
  ALTHING_ADD_TYPE(pick_actor_request)
  ALTHING_ADD_TYPE(names_request)
  ALTHING_ADD_TYPE(metrics_request)
  ALTHING_ADD_TYPE(pull_request)
  ALTHING_ADD_TYPE(job_version)
  ALTHING_ADD_TYPE(job_info)
  ALTHING_ADD_TYPE(job_exists_result)
  ALTHING_ADD_TYPE(jobs_result)
  ALTHING_ADD_TYPE(member_load)
  ALTHING_ADD_TYPE(loads_result)
  ALTHING_ADD_TYPE(call_job_result)
  ALTHING_ADD_TYPE(name_info)
  ALTHING_ADD_TYPE(registration)
  ALTHING_ADD_TYPE(names_result)
  ALTHING_ADD_TYPE(metrics_result)
  ALTHING_ADD_TYPE(pull_result)
  ALTHING_ADD_TYPE(observe_name_request)
  ALTHING_ADD_TYPE(name_lost)
  ALTHING_ADD_TYPE(remove_voter_request)
  ALTHING_ADD_TYPE(voters_request)
  ALTHING_ADD_TYPE(voters_result)
  ALTHING_ADD_TYPE(upgrade_request)
  ALTHING_ADD_TYPE(upgrade_result)
  ALTHING_ADD_TYPE(releases_request)
  ALTHING_ADD_TYPE(releases_result)
CAF_END_TYPE_ID_BLOCK(althing_types)
#undef ALTHING_ADD_TYPE

ALTHING_ERROR_CODE_ENUM(althing::errc)
// clang-format on
