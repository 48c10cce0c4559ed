#pragma once

#include "althing/request_list.hpp"
#include "althing/type_ids.hpp"

namespace althing {

/// An actor that answers each request with its `result`, or with an error.
template <class... Requests>
using actor_for
  = caf::typed_actor<detail::signature<typename Requests::result, Requests>...>;

namespace detail {

template <class, class... Requests>
using actor_for_all_but_first = actor_for<Requests...>;

} // namespace detail

/// Keys, sessions, locks, watches, jobs and metrics. Follows the leader and
/// retries by itself, and each write applies at most once.
using registry_actor = detail::actor_for_all_but_first<void ALTHING_REQUESTS(
  ALTHING_AFTER_COMMA, ALTHING_AFTER_COMMA)>;

/// Holds the producer token while its node leads. It forwards nothing:
/// without the token, every answer is `not_leader`.
using leader_actor = actor_for<confirm_leader_request, transfer_request>;

/// Keeps this node in the cluster, and mirrors who else is.
using membership_actor
  = actor_for<joined_request, members_request, pick_member_request,
              subscribe_request, unsubscribe_request>;

} // namespace althing
