#pragma once

#include "althing/detail/environment.hpp"
#include "althing/pb/registry.pb.h"
#include "althing/sessions.hpp"

namespace althing::detail {

/// The session under which a member hosts actors.
struct member_lease {
  /// Its id is 0 while there is none.
  althing::session session;
  /// On `environment::boot_time`.
  instant valid_until;

  bool may_act(environment& env) const {
    return session.id && env.boot_time() < valid_until;
  }

  pb::Request request() const {
    pb::Request result;
    result.set_session(session.secret);
    return result;
  }
};

} // namespace althing::detail
