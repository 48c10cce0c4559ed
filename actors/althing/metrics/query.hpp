#pragma once

#include "althing/detail/rejections.hpp"
#include "althing/limits.hpp"
#include "althing/pb/metrics.pb.h"

#include <algorithm>

namespace althing::detail {

/// A series without a job is never selected.
inline bool selects(const pb::MetricsQuery& query, uint64_t job,
                    std::string_view name) {
  const auto& jobs = query.jobs();
  const auto& prefixes = query.prefixes();
  return job != 0
         && (jobs.empty()
             || std::find(jobs.begin(), jobs.end(), job) != jobs.end())
         && (prefixes.empty()
             || std::any_of(
               prefixes.begin(), prefixes.end(),
               [name](const auto& x) { return name.starts_with(x); }));
}

inline pb::Error too_many_metrics() {
  return reject::too_large("the metrics of the jobs and prefixes asked for",
                           limits::metrics_bytes);
}

} // namespace althing::detail
