#include "simulation/cluster/exclusion.hpp"

#include "history/violation.hpp"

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
  return excuses_.has_drifted_since(since)
         || excuses_.paused_between(late.process, since, now) > late.ttl / 25;
}

void exclusion::end(const std::string& lock, revision token) {
  std::erase_if(acting_, [&](const holder& x) {
    return x.token == token && x.lock == lock;
  });
}

void exclusion::end_all_of(const std::string& process) {
  std::erase_if(acting_, [&](const holder& x) { return x.process == process; });
}

} // namespace althing::simulator
