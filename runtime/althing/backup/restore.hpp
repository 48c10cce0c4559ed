#pragma once

// Founding a new cluster from what is left of an old one. Every refusal
// is a `fatal_error`, and leaves the target as it was. `now_us` is the wall
// clock, in microseconds since 1970.

#include "althing/backup/destination.hpp"
#include "althing/backup/part_rewriter.hpp"
#include "althing/detail/environment.hpp"
#include "althing/journal/raft/storage/directory.hpp"

#include <functional>

namespace althing::detail::backup {

struct restore_report {
  cluster_id source_cluster;
  cluster_id cluster;
  /// The new cluster's first epoch is above this.
  althing::epoch epoch;
  part_rewriter::summary contents;
};

/// Returns a backup's next bytes, and none at its end.
using byte_source = std::function<std::string()>;

/// `name` is for messages.
restore_report restore_backup(const std::string& name, const byte_source& read,
                              destination& target, environment& env,
                              uint64_t now_us);

/// Only reads `source`, the directory of a voter that is not running.
restore_report restore_survivor(storage::directory& source, destination& target,
                                environment& env, uint64_t now_us);

/// `source` is the path of a backup, which may be a pipe, or of a voter's
/// directory.
restore_report restore(const std::string& source, destination& target,
                       environment& env, uint64_t now_us);

/// Into a data directory, which it creates if need be, and after a refusal
/// removes again.
restore_report restore(const std::string& source, const std::string& target,
                       environment& env, uint64_t now_us);

} // namespace althing::detail::backup
