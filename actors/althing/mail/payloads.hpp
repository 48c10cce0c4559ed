// Between an application's messages and their form on the wire.

#pragma once

#include "althing/detail/rejections.hpp"
#include "althing/pb/mail.pb.h"

#include <caf/fwd.hpp>

namespace althing::detail {

inline pb::Error actor_has_ended() {
  return reject::with(
    errc::timeout,
    "the actor has ended without an answer; the call may have run");
}

rejection encode(caf::actor_system& system, caf::message& message,
                 pb::Payload& to);

rejection decode(caf::actor_system& system, pb::Payload& from,
                 caf::message& to);

/// For what an actor has answered, which may be an error.
pb::Receipt response_for(caf::actor_system& system, caf::message& answer);

/// What the sender gets: the result, or a message that holds an error.
caf::message answer_in(caf::actor_system& system, pb::Receipt& response);

} // namespace althing::detail
