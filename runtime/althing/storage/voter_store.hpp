#pragma once

#include "althing/detail/environment.hpp"
#include "althing/pb/disk.pb.h"
#include "althing/storage/log_store.hpp"
#include "althing/storage/snapshot_store.hpp"

namespace althing::detail::storage {

/// All that a voter keeps on disk. The log and the snapshots may each be used
/// by a thread of their own.
class voter_store {
public:
  /// Sets up an empty directory for the node `name`, or recovers that node's.
  voter_store(std::shared_ptr<directory> dir, const std::string& name,
              environment& env, uint64_t segment_size);

  std::string path() const {
    return dir_->path();
  }

  const pb::Identity& identity() const {
    return identity_;
  }

  void save_charter(const pb::Charter& charter);

  /// Once only.
  raft::recovered take_recovered() {
    return std::move(recovered_);
  }

  log_store& log() {
    return log_;
  }

  snapshot_store& snapshots() {
    return snapshots_;
  }

private:
  void continue_from(raft::position snapshot);

  std::shared_ptr<directory> dir_;
  pb::Identity identity_;
  log_store log_;
  snapshot_store snapshots_;
  raft::recovered recovered_;
};

} // namespace althing::detail::storage
