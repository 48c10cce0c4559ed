#pragma once

#include "althing/journal/raft/core/flow_limits.hpp"

#include <chrono>
#include <cstdint>

namespace althing::detail {

struct etcd_tuning {
  /// Of a page or a chunk. By default, etcd takes requests of 1.5 MiB.
  size_t value_bytes = 512 * limits::kib;
  uint64_t keys_per_read = 32;
  uint64_t snapshot_after_pages = 10'000;
  /// What a page costs etcd beyond its bytes.
  size_t page_weight = limits::kib;
  /// A silent voter stays on the voter list for this, or for twice its TTL.
  std::chrono::milliseconds forget_after = std::chrono::minutes{1};
};

/// Only tests use other values.
struct journal_tuning {
  /// Raft takes a snapshot once the log has grown by either of these, and by a
  /// third of the size of the last snapshot, which keeps its cost per write
  /// constant. With etcd, see `archiver::is_due`.
  size_t snapshot_after_weight = 64 * limits::mib;
  uint64_t snapshot_after_entries = 50'000;
  /// Kept behind a snapshot, for a follower that was away briefly.
  size_t retained_weight = 4 * limits::mib;
  /// Delivered to the registry and not yet applied.
  size_t apply_window_weight = 8 * limits::mib;
  uint64_t segment_size = 16 * limits::mib;
  raft::flow_limits flow{};
  etcd_tuning etcd{};
};

} // namespace althing::detail
