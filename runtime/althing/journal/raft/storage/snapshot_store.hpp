#pragma once

#include "althing/journal/raft/core/types.hpp"
#include "althing/journal/raft/storage/record.hpp"

namespace althing::detail::storage {

/// The one current snapshot, and those on their way to replace it. A part, as
/// the registry made it, is one record here and one chunk on the network.
class snapshot_store {
public:
  static constexpr std::string_view file_name = "snapshot";

  struct store_result {
    uint64_t wanted = 0;
    /// Set when the snapshot is complete and durable.
    std::optional<raft::snapshot_point> saved;
  };

  snapshot_store(directory& dir, uint64_t salt);

  /// Verifies the current snapshot, if there is one, and says what it covers.
  /// Changes nothing.
  raft::snapshot_point recover();

  /// Empty if the current snapshot has no such part.
  std::optional<pb::SnapshotChunk> read(uint64_t number);

  /// Adds to the snapshot that this node is taking.
  store_result store_own(const pb::SnapshotChunk& chunk);

  /// Adds to the snapshot that a leader is sending, if it is the part needed.
  store_result store_received(const raft::chunk_write& write);

private:
  struct snapshot {
    record_file file;
    raft::snapshot_point point;
    raft::term source;
    std::vector<uint64_t> offsets;
    uint64_t end = 0;
    uint64_t synced = 0;
  };

  store_result store(std::optional<snapshot>& draft, const std::string& name,
                     raft::term source, const pb::SnapshotChunk& chunk);

  directory& dir_;
  uint64_t salt_;
  std::optional<snapshot> current_;
  std::optional<snapshot> own_;
  std::optional<snapshot> received_;
};

} // namespace althing::detail::storage
