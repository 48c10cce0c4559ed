#pragma once

#include "althing/watches.hpp"

#include <string>
#include <vector>

namespace althing {

/// One actor under a name.
struct registration {
  std::string name{};
  /// Tells it from the others in its group.
  uint64_t id = 0;
  std::string member{};
  bool group = false;
};

struct name_info {
  std::string name{};
  /// One at most, unless the name is a group.
  std::vector<registration> actors{};
};

/// A name without an actor is `not_found`.
struct get_name_request {
  using result = name_info;

  std::string name{};
  bool stale = false;
  call_options options{};
};

/// Yields one actor of a group at random, or `no_server_available`.
struct pick_actor_request {
  using result = registration;

  std::string name{};
  bool stale = false;
  call_options options{};
};

struct names_result {
  std::vector<name_info> names{};
  bool more = false;
};

struct names_request {
  using result = names_result;

  uint64_t limit = limits::default_page_entries;
  /// The last name of the page before.
  std::string after{};
  bool stale = false;
  call_options options{};
};

/// The sender gets a `name_info` now and after changes, until it cancels the
/// watch or terminates.
struct observe_name_request {
  using result = watch_started;

  std::string name{};
  call_options options{};
};

/// Sent to a registered actor if its member's session expired, and another
/// actor took the name before the member had joined again.
struct name_lost {
  std::string name{};
};

} // namespace althing
