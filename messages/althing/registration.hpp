#pragma once

#include "althing/handles.hpp"

#include <caf/actor.hpp>

namespace althing {

/// Gives an actor of this process a name in the cluster, until it terminates or
/// its node stops. A name that is taken is `not_owner`.
struct register_request {
  using result = registration;

  /// A path, like a lock's name.
  std::string name{};
  /// By default, the sender.
  caf::actor actor{};
  /// Beside others that join it as a group.
  bool group = false;
  timespan timeout = limits::default_timeout;
};

/// Succeeds also if the actor does not have the name.
struct unregister_request {
  using result = empty_result;

  std::string name{};
  /// By default, the sender.
  caf::actor actor{};
  timespan timeout = limits::default_timeout;
};

/// Looks after the actors that a member hosts.
using names_actor = actor_for<register_request, unregister_request>;

} // namespace althing

// They hold handles, so they never leave the process.
// clang-format off
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(althing::register_request)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(althing::unregister_request)

CAF_BEGIN_TYPE_ID_BLOCK(althing_names, ALTHING_FIRST_TYPE_ID + 280)
  CAF_ADD_TYPE_ID(althing_names, (althing::register_request))
  CAF_ADD_TYPE_ID(althing_names, (althing::unregister_request))
CAF_END_TYPE_ID_BLOCK(althing_names)
// clang-format on
