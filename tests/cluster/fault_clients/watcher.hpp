#pragma once

#include "logbook.hpp"

#include <althing/client.hpp>

#include <thread>

namespace althing::fault_run {

/// Follows one watch on a thread of its own, through all faults.
class watcher {
public:
  /// Throws if the watch cannot begin. It must have `from` or `initial`.
  watcher(const client& cluster, logbook& book, std::string name,
          const watch_request& request);

  /// Returns the updates up to `end`, and complains if they stop short of it.
  checks::watch_record finish(revision end, timespan deadline);

private:
  /// Returns whether more may come.
  bool take_next();

  logbook& book_;
  scoped_watch watch_;
  checks::watch_record record_;
  std::jthread thread_;
};

/// The grants that a watch on the locks' reserved keys has seen.
std::vector<checks::tenure> tenures_in(const checks::watch_record& claims);

} // namespace althing::fault_run
