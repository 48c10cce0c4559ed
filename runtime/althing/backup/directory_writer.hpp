#pragma once

#include "althing/detail/environment.hpp"
#include "althing/pb/disk.pb.h"
#include "althing/storage/snapshot_store.hpp"

namespace althing::detail::backup {

/// Writes the data directory of a new cluster's only voter. No node starts on
/// it until `finish` has returned. Destroyed before that, it removes its files.
class directory_writer {
public:
  /// Refuses a directory that is not empty, and leaves it alone.
  directory_writer(storage::directory& dir, environment& env);

  directory_writer(const directory_writer&) = delete;
  directory_writer& operator=(const directory_writer&) = delete;

  ~directory_writer();

  /// The cluster's first epoch will be above `last`. Call it first.
  void begin(epoch last);

  void add(std::string part);

  /// After one part at least.
  void finish(const pb::Identity::Restoration& restoration);

private:
  void store_held(bool is_last);
  void discard();

  storage::directory& dir_;
  directory_id id_;
  storage::snapshot_store snapshots_;
  raft::position covers_;
  /// Only the next call shows whether it is the last.
  std::optional<std::string> held_;
  uint64_t stored_ = 0;
  bool is_finished_ = false;
};

} // namespace althing::detail::backup
