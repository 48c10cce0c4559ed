#include "simulation/cluster/exclusion.hpp"

#include "history/violation.hpp"

#include <algorithm>

namespace althing::simulator {

bool exclusion::begin(const holder& next, timespan now) {
  auto overlaps = false;
  for (const auto& other : acting_) {
    if (other.lock != next.lock || (other.is_shared && next.is_shared))
      continue;
    if (!is_excused(other.token < next.token ? other : next, now))
      throw checks::violation{"no overlap",
                              "{} acts on {} with token {}, and so does {} "
                              "with token {}",
                              other.process,
                              other.lock,
                              other.token.value,
                              next.process,
                              next.token.value};
    overlaps = true;
  }
  acting_.push_back(next);
  return overlaps;
}

bool exclusion::is_excused(const holder& late, timespan now) {
  // What happened before its last renewal was sent cannot matter.
  auto since = now - 2 * late.ttl;
  timespan paused{};
  for (const auto& [from, until] : pauses_[late.process])
    paused
      += std::max(std::min(until, now) - std::max(from, since), timespan{});
  return drift_until_ > since || paused > late.ttl / 25;
}

bool exclusion::was_undisturbed(const std::string& process, timespan since) {
  const auto& own = pauses_[process];
  return drift_until_ < since
         && std::all_of(own.begin(), own.end(),
                        [since](const pause& x) { return x.until < since; });
}

void exclusion::end(const std::string& lock, revision token) {
  std::erase_if(acting_, [&](const holder& x) {
    return x.token == token && x.lock == lock;
  });
}

void exclusion::end_all_of(const std::string& process) {
  std::erase_if(acting_, [&](const holder& x) { return x.process == process; });
}

void exclusion::note_pause(const std::string& process, timespan from,
                           timespan until) {
  pauses_[process].push_back({from, until});
}

void exclusion::note_drift(timespan until) {
  drift_until_ = std::max(drift_until_, until);
}

} // namespace althing::simulator
