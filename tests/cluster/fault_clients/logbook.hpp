#pragma once

#include "history/history.hpp"

#include <map>
#include <mutex>

namespace althing::fault_run {

/// What the threads of one run have asked and were told. Any may use it.
class logbook {
public:
  /// The one clock of the history.
  timespan now() const {
    return std::chrono::steady_clock::now() - began_;
  }

  /// Also counts it, by its kind and by what came of it.
  void add(const std::string& kind, checks::operation ended);

  void add(checks::watch_record ended);

  void count(const std::string& what, uint64_t amount = 1);

  /// For what is wrong whatever the history says.
  void complain(std::string what);

  /// As a JSON object on one line.
  std::string counts() const;

  std::vector<std::string> complaints() const;

  /// With the operations and the watches only.
  checks::history history() const;

private:
  std::chrono::steady_clock::time_point began_
    = std::chrono::steady_clock::now();
  mutable std::mutex mutex_;
  checks::history history_;
  std::map<std::string, uint64_t> counts_;
  std::vector<std::string> complaints_;
};

/// One line for each operation, change, tenure and update of a watch.
void write_history(const checks::history& run, const std::string& path);

} // namespace althing::fault_run
