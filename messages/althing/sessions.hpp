#pragma once

#include "althing/calls.hpp"
#include "althing/ids.hpp"

#include <string>

namespace althing {

/// Owns ephemeral keys for as long as it is renewed.
struct session {
  /// Shown in errors and listings.
  session_id id{};
  /// Whoever knows this acts as the session.
  std::string secret{};
  timespan ttl{};
};

struct open_session_request {
  using result = session;

  timespan ttl = limits::default_ttl;
  call_options options{};
};

/// Restarts the session's TTL.
struct renew_session_request {
  using result = empty_result;

  althing::session session{};
  call_options options{};
};

/// Ends the session and removes its keys.
struct close_session_request {
  using result = empty_result;

  althing::session session{};
  call_options options{};
};

} // namespace althing
