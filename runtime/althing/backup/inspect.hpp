#pragma once

// Checking a voter's directory without changing it.

#include "althing/journal/raft/core/types.hpp"
#include "althing/journal/raft/storage/directory.hpp"
#include "althing/pb/disk.pb.h"

namespace althing::detail::backup {

/// A part is empty if a problem kept it from being read.
struct inspection {
  struct file_size {
    std::string name;
    uint64_t bytes = 0;
  };

  struct snapshot_summary {
    raft::position covers;
    uint64_t bytes = 0;
  };

  struct log_summary {
    raft::hard_state state;
    /// The entries are those after `base`, up to `last`.
    raft::position base;
    raft::position last;
  };

  /// A write that a crash interrupted. It was never acknowledged, and the next
  /// start cuts it off, so it is no problem.
  struct torn_write {
    std::string file;
    uint64_t offset = 0;
    uint64_t bytes = 0;
  };

  /// With the whole log applied.
  struct registry_summary {
    althing::revision revision;
    /// Without the reserved ones.
    uint64_t keys = 0;
    uint64_t sessions = 0;
    cluster_level level;
  };

  /// A node is running there, so a problem may be just a write in progress.
  bool is_in_use = false;
  std::optional<pb::Identity> identity;
  /// 0 until the node has founded or joined one.
  cluster_id cluster;
  /// The last one in the log.
  std::optional<pb::Configuration> configuration;
  /// Also empty if none was taken yet.
  std::optional<snapshot_summary> snapshot;
  std::optional<log_summary> log;
  std::vector<file_size> segments;
  std::optional<torn_write> torn_tail;
  std::optional<registry_summary> registry;
  /// Why a node would not start here, in sentences.
  std::vector<std::string> problems;
};

inspection inspect(storage::directory& dir);

/// A directory that cannot be opened is a problem like any other.
inspection inspect(const std::string& path);

} // namespace althing::detail::backup
