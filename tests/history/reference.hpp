#pragma once

// What the checks are tested against. It shares no code with them.

#include "history/history.hpp"

#include <map>
#include <set>

namespace althing::checks {

/// A registry that does one thing at a time.
struct sequential_model {
  /// A put of one of these values is ephemeral.
  std::set<std::string> ephemeral_values;
  std::map<std::string, entry> keys;
  std::set<session_id> ended;
  revision now;
  std::vector<event> changes;

  /// Returns the request with its answer.
  operation run(operation x);

  void end(session_id id);
};

/// Tries all orders of the operations, the ends of sessions and the revisions
/// that change no key, for one in which the model makes this history.
bool some_order_explains(const history& run);

} // namespace althing::checks
