#pragma once

#include "althing/backup/destination.hpp"
#include "althing/detail/environment.hpp"
#include "althing/journal/raft/storage/snapshot_store.hpp"

namespace althing::detail::backup {

/// Writes the data directory of a new cluster's only voter.
class directory_writer : public destination {
public:
  /// Refuses a directory that is not empty, and leaves it alone.
  directory_writer(storage::directory& dir, environment& env);

  directory_writer(const directory_writer&) = delete;
  directory_writer& operator=(const directory_writer&) = delete;

  ~directory_writer() override;

  void begin(epoch last) override;

  void add(std::string part) override;

  void finish(const pb::Identity::Restoration& restoration) override;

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
