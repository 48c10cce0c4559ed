#pragma once

#include "althing/type_ids.hpp"

namespace althing {

/// An actor that answers each request with its `result`, or with an error.
template <class... Requests>
using actor_for
  = caf::typed_actor<detail::signature<typename Requests::result, Requests>...>;

/// Keys, sessions, locks, watches, jobs and metrics. Follows the leader and
/// retries by itself, and each write applies at most once.
using registry_actor = actor_for<
  put_request, get_request, exists_request, delete_request, children_request,
  list_request, open_session_request, renew_session_request,
  close_session_request, watch_request, cancel_watch_request, status_request,
  transfer_request, ready_request, txn_request, keep_session_request,
  sessions_request, acquire_request, release_request, get_lock_request,
  locks_request, observe_lock_request, campaign_request, resign_request,
  put_job_request, start_job_request, stop_job_request, delete_job_request,
  get_job_request, job_exists_request, jobs_request, drain_request,
  rebalance_request, loads_request, call_job_request, get_name_request,
  pick_actor_request, names_request, metrics_request, pull_request,
  observe_name_request, remove_voter_request, voters_request>;

/// Holds the producer token while its node leads. It forwards nothing:
/// without the token, every answer is `not_leader`.
using leader_actor = actor_for<confirm_leader_request, transfer_request>;

/// Keeps this node in the cluster, and mirrors who else is.
using membership_actor
  = actor_for<joined_request, members_request, pick_member_request,
              subscribe_request, unsubscribe_request>;

} // namespace althing
