#pragma once

#include "althing/detail/environment.hpp"
#include "althing/pb/metrics.pb.h"

#include <deque>
#include <map>
#include <optional>

namespace althing::detail {

/// By job and name.
using count_map = std::map<std::pair<uint64_t, std::string>, uint64_t>;

/// What has been saved, and what the members hold beyond that. `saved` must
/// have been read after they answered, so that it shows which batches have
/// landed.
count_map add_up(const std::vector<pb::MemberMetrics>& pulled,
                 const pb::SavedCounts& saved);

/// Recent totals, from which rates follow.
class rate_history {
public:
  static constexpr timespan bucket = 5s;
  static constexpr size_t max_buckets = 60;
  static constexpr size_t max_counters = 16'384;

  void add(instant now, const count_map& totals);

  /// Oldest first.
  std::vector<double> rates_of(const count_map::key_type& counter) const;

private:
  struct track {
    /// The highest total so far. One is lower while a member is missing.
    uint64_t peak = 0;
    std::deque<double> rates;
  };

  std::map<count_map::key_type, track> tracks_;
  std::optional<instant> added_at_;
};

/// Leaves out the series of members whose sessions have ended, and of attempts
/// that have a successor.
pb::ClusterMetrics assemble(const pb::MetricsQuery& query,
                            std::vector<pb::MemberMetrics> pulled,
                            const pb::SavedCounts& saved,
                            const rate_history& history);

} // namespace althing::detail
