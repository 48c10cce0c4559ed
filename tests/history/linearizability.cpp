#include "history/checks.hpp"

#include <algorithm>

namespace althing::checks {

namespace {

bool holds(const txn_condition& condition, const entry* current) {
  if (condition.value)
    return current != nullptr && current->value == *condition.value;
  return (current != nullptr ? current->revision : revision{})
         == condition.revision;
}

/// Whether that state would have given the operation its result.
bool fits(const operation& x, revision when, const timeline& states) {
  auto is_met = [&](const txn_condition& each) {
    return holds(each, states.at(each.key, when));
  };
  auto is_seen = [&](const read& each) {
    const auto* current = states.at(each.key, when);
    return current == nullptr ? !each.found
                              : each.found && is_same(*each.found, *current);
  };
  return std::all_of(x.conditions.begin(), x.conditions.end(), is_met)
           == x.succeeded
         && std::all_of(x.reads.begin(), x.reads.end(), is_seen);
}

void check_write(const operation& x, revision when, const timeline& states) {
  if (!fits(x, when.previous(), states))
    throw violation{"linearizable", "the state before {} does not allow {}",
                    when.value, to_string(x)};
  for (const auto& each : x.writes)
    if (const auto* before = states.at(each.key, when.previous());
        before != nullptr && before->owner && before->owner != x.session)
      throw violation{"only the owner", "session {} owned the key of {}",
                      before->owner.value, to_string(x)};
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
    if (x.outcome == outcome::answered)
      open_.emplace(x.end, std::pair{place, &x});
  }

  void advance_to(timespan now) {
    for (; !open_.empty() && open_.begin()->first < now;
         open_.erase(open_.begin()))
      if (open_.begin()->second.first > floor_)
        std::tie(floor_, witness_) = open_.begin()->second;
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
};

} // namespace

void check_linearizable(const history& run, const timeline& states,
                        const attribution& applied) {
  std::multimap<timespan, const operation*> by_start;
  for (const auto& each : run.operations)
    if (each.outcome == outcome::answered || applied.contains(&each))
      by_start.emplace(each.start, &each);
  frontier past;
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
      place = each->revision;
    } else {
      place = place_read(*each, past.floor(), states);
    }
    if (!place)
      throw violation{"linearizable", "{} fits nowhere after {}",
                      to_string(*each), past.witness()};
    past.add(*each, *place);
  }
}

} // namespace althing::checks
