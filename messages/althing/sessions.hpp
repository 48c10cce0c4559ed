#pragma once

#include "althing/calls.hpp"
#include "althing/ids.hpp"

#include <string>
#include <vector>

namespace althing {

/// Owns ephemeral keys and locks for as long as it is renewed.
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

/// Opens a session that renews itself until it is closed, or until the sender
/// terminates, which closes it. The sender gets each `session_changed`.
struct keep_session_request {
  using result = session;

  timespan ttl = limits::default_ttl;
  call_options options{};
};

enum class session_state : uint8_t {
  connected,
  /// No renewal was acknowledged for 80% of the TTL. Stop acting: the session
  /// may expire, and its locks pass to others.
  suspended,
  /// It has survived a suspension, with its keys and tokens.
  reconnected,
  /// Final.
  expired,
};

struct session_changed {
  session_id id{};
  session_state state = session_state::connected;
};

struct session_info {
  session_id id{};
  timespan ttl{};
  uint64_t keys = 0;
  /// Held or waited for.
  uint64_t locks = 0;
};

struct sessions_result {
  std::vector<session_info> sessions{};
  bool more = false;
};

struct sessions_request {
  using result = sessions_result;

  uint64_t limit = limits::default_page_entries;
  /// The last session of the page before.
  session_id after{};
  bool stale = false;
  call_options options{};
};

} // namespace althing
