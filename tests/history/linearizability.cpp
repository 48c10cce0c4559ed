#include "history/checks.hpp"
#include "history/effects.hpp"

#include <algorithm>
#include <set>

namespace althing::checks {

namespace {

void check_write(const operation& x, revision when, const timeline& states) {
  if (!fits(x, when.previous(), states))
    throw violation{"linearizable", "the state before {} does not allow {}",
                    when.value, to_string(x)};
  if (auto owner = foreign_owner(x, when, states))
    throw violation{"only the owner", "session {} owns a key of {}",
                    owner.value, to_string(x)};
}

std::optional<revision> next_candidate(const operation& x, revision after,
                                       const timeline& states) {
  std::optional<revision> first;
  auto consider = [&](const std::string& key) {
    if (auto next = states.next_change(key, after))
      first = std::min(*next, first.value_or(*next));
  };
  for (const auto& each : x.conditions)
    consider(each.key);
  for (const auto& each : x.reads)
    consider(each.key);
  return first;
}

/// The earliest place is the best, since it holds later operations back least.
std::optional<revision> place_read(const operation& x, revision floor,
                                   const timeline& states) {
  if (x.revision)
    return *x.revision >= floor && fits(x, *x.revision, states) ? x.revision
                                                                : std::nullopt;
  std::optional<revision> when = floor;
  while (when && !fits(x, *when, states))
    when = next_candidate(x, *when, states);
  return when;
}

/// Knows how far the operations that have ended got.
class frontier {
public:
  void add(const operation& x, revision place) {
    if (x.outcome != outcome::answered)
      return;
    if (x.end < x.start)
      throw std::logic_error{"it ends before it starts: " + to_string(x)};
    open_.emplace(x.end, std::pair{place, &x});
  }

  void advance_to(timespan now) {
    for (; !open_.empty() && open_.begin()->first < now;
         open_.erase(open_.begin()))
      if (open_.begin()->second.first > floor_) {
        std::tie(floor_, witness_) = open_.begin()->second;
        seen_.emplace(floor_, witness_->end);
      }
  }

  progress finish() {
    advance_to(timespan::max());
    return std::move(seen_);
  }

  revision floor() const {
    return floor_;
  }

  std::string witness() const {
    return witness_ != nullptr ? to_string(*witness_) : "the start";
  }

private:
  std::multimap<timespan, std::pair<revision, const operation*>> open_;
  revision floor_;
  const operation* witness_ = nullptr;
  progress seen_;
};

} // namespace

progress check_linearizable(const history& run, const timeline& states,
                            const attribution& applied) {
  std::multimap<timespan, const operation*> by_start;
  for (const auto& each : run.operations)
    if (each.outcome == outcome::answered || applied.contains(&each))
      by_start.emplace(each.start, &each);
  frontier past;
  std::set<revision> tokens;
  for (const auto& [start, each] : by_start) {
    past.advance_to(start);
    std::optional<revision> place;
    if (auto found = applied.find(each); found != applied.end()) {
      check_write(*each, found->second, states);
      if (found->second > past.floor())
        place = found->second;
    } else if (each->is_grant) {
      if (each->revision <= past.floor())
        throw violation{"tokens rise", "{} came after {}", to_string(*each),
                        past.witness()};
      if (!tokens.insert(*each->revision).second
          || states.by_revision().contains(*each->revision))
        throw violation{"tokens rise", "another change has the revision of {}",
                        to_string(*each)};
      place = each->revision;
    } else {
      place = place_read(*each, past.floor(), states);
    }
    if (!place)
      throw violation{"linearizable", "{} fits nowhere after {}",
                      to_string(*each), past.witness()};
    past.add(*each, *place);
  }
  return past.finish();
}

} // namespace althing::checks
