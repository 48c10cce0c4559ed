#pragma once

#include "althing/calls.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

namespace althing::simulator {

/// The pauses and wrong clocks of a run, which promises about time allow for.
class disturbances {
public:
  /// A clock that is off by more is beyond the margin.
  static constexpr double max_drift = 0.02;

  void note_pause(const std::string& process, timespan from, timespan until) {
    pauses_[process].emplace_back(from, until);
  }

  /// Some clock is beyond the margin until then.
  void note_drift(timespan until) {
    drift_until_ = std::max(drift_until_, until);
  }

  bool has_drifted_since(timespan since) const {
    return drift_until_ > since;
  }

  timespan paused_between(const std::string& process, timespan since,
                          timespan now) {
    timespan total{};
    for (const auto& [from, until] : pauses_[process])
      total
        += std::max(std::min(until, now) - std::max(from, since), timespan{});
    return total;
  }

private:
  std::map<std::string, std::vector<std::pair<timespan, timespan>>> pauses_;
  timespan drift_until_ = timespan::min();
};

} // namespace althing::simulator
