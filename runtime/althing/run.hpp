#pragma once

// The component althing::run.

#include "althing/node.hpp"

namespace althing {

/// A flag of the application's own. Like a node's flags, `--max-users` may also
/// be given as ALTHING_MAX_USERS, or as `max_users` in the file.
struct program_flag {
  /// With its dashes. It must not be one of `althing node`.
  std::string name{};
  std::string help{};
  /// What it throws is shown as a mistake in the flag's value.
  std::function<void(const std::string&)> take{};
  /// It has no value. `take` gets "true" if it is on.
  bool is_switch = false;
};

/// What an application adds to `althing node`. The functions are called in this
/// order, on the thread that has called `run`. Any of them may be empty. If one
/// throws, the program fails with the exception's text.
struct program {
  std::vector<program_flag> flags{};

  /// After the flags have been read, such as to add job types.
  std::function<void(node_options&)> prepare{};

  /// Before the actor system exists, such as to register message types.
  std::function<void(caf::actor_system_config&)> configure{};

  /// Once the node has started, such as to offer entities. It must return. The
  /// node lasts until `run` does.
  std::function<void(const node&)> setup{};

  /// When the program is told to stop, while the node still serves. Actors that
  /// have not ended soon after the node are left behind as the process exits.
  std::function<void(const node&)> teardown{};
};

/// All of `main`: runs a node with the flags, variables, file, log, HTTP
/// routes, signals and exit statuses of `althing node`. With `dev` as the first
/// argument, it runs three local nodes of this program. Call it before any
/// thread starts.
int run(int argc, char** argv, const program& own);

inline int run(int argc, char** argv, std::function<void(const node&)> setup) {
  return run(argc, argv, program{.setup = std::move(setup)});
}

} // namespace althing
