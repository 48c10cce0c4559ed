#include "history/effects.hpp"

#include <algorithm>

namespace althing::checks {

namespace {

bool holds(const txn_condition& condition, const entry* current) {
  if (condition.value)
    return current != nullptr && current->value == *condition.value;
  return (current != nullptr ? current->revision : revision{})
         == condition.revision;
}

} // namespace

bool fits(const operation& x, revision state, const timeline& states) {
  auto is_met = [&](const txn_condition& each) {
    return holds(each, states.at(each.key, state));
  };
  auto is_seen = [&](const read& each) {
    const auto* current = states.at(each.key, state);
    return current == nullptr ? !each.found
                              : each.found && is_same(*each.found, *current);
  };
  auto are_met = std::all_of(x.conditions.begin(), x.conditions.end(), is_met);
  if (x.outcome != outcome::answered)
    return are_met;
  return are_met == x.succeeded
         && std::all_of(x.reads.begin(), x.reads.end(), is_seen);
}

bool explains(const operation& x, revision when, const timeline& states) {
  std::map<std::string, std::optional<std::string>> expected;
  for (const auto& each : x.writes)
    if (each.value || x.outcome == outcome::answered
        || states.at(each.key, when.previous()) != nullptr)
      expected[each.key] = each.value;
  std::map<std::string, std::optional<std::string>> actual;
  for (const auto* change : states.by_revision().at(when))
    actual[change->entry.key] = change->kind == event_kind::remove
                                  ? std::nullopt
                                  : std::optional{change->entry.value};
  return expected == actual;
}

session_id foreign_owner(const operation& x, revision when,
                         const timeline& states) {
  // Each change names the owner, and the timeline has checked that it stays.
  for (const auto* change : states.by_revision().at(when))
    if (change->entry.owner && change->entry.owner != x.session)
      return change->entry.owner;
  return {};
}

} // namespace althing::checks
