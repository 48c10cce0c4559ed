#pragma once

#include "althing/ids.hpp"
#include "althing/pb/journal.pb.h"

#include <set>
#include <string>

namespace althing::detail::backup {

/// The least that a restore adds to a counter, in case the clock is wrong.
constexpr uint64_t counter_margin = 1'000'000'000;

/// Where a counter continues in the new cluster. The old one may have gone on
/// after the backup, but cannot have counted faster than the microseconds. A
/// result too near 2^53 is a `fatal_error`.
uint64_t continue_counter(uint64_t old, uint64_t now_us);

/// Turns the parts of a cluster's snapshot into those that a new cluster starts
/// with, whatever its journal. A snapshot that makes no sense is a
/// `fatal_error`.
class part_rewriter {
public:
  struct summary {
    althing::revision source_revision;
    althing::revision revision;
    /// Without the reserved ones.
    uint64_t keys = 0;
    uint64_t sessions = 0;
    cluster_level level;
  };

  /// `now_us` is the wall clock, in microseconds since 1970.
  explicit part_rewriter(uint64_t now_us) : now_us_(now_us) {
  }

  /// In order. Empty if nothing of the part remains; never for the first.
  std::string rewrite(const std::string& bytes);

  const summary& so_far() const {
    return summary_;
  }

private:
  void advance(pb::SnapshotPart::Counters& counters);
  void keep_entries(pb::SnapshotPart& part);

  uint64_t now_us_;
  uint64_t parts_ = 0;
  std::set<session_id> sessions_;
  summary summary_;
};

} // namespace althing::detail::backup
