#include "history/checks.hpp"

#include <algorithm>

namespace althing::checks {

namespace {

bool covers(const watch_record& watch, const std::string& key) {
  return watch.key == "/" || key == watch.key
         || key.starts_with(watch.key + '/');
}

std::vector<event> listing_at(const watch_record& watch, revision when,
                              const timeline& states) {
  std::vector<event> events;
  for (const auto* each : states.all_at(when))
    if (covers(watch, each->key))
      events.push_back({event_kind::add, *each});
  return events;
}

std::vector<event> changes_in(const watch_record& watch, revision after,
                              revision last, const timeline& states) {
  std::vector<event> events;
  const auto& all = states.by_revision();
  for (auto at = all.upper_bound(after); at != all.end() && at->first <= last;
       ++at)
    for (const auto* change : at->second)
      if (covers(watch, change->entry.key))
        events.push_back(*change);
  return events;
}

std::string summary_of(const std::vector<event>& events) {
  std::string text;
  for (const auto& each : events)
    text += fmt::format(" {}@{}", each.entry.key, each.entry.revision.value);
  return text.empty() ? " nothing" : text;
}

void check_watch(const watch_record& watch, const timeline& states) {
  auto reached = watch.after;
  for (const auto& update : watch.updates) {
    if (update.revision < reached)
      throw violation{"watches",     "{}'s watch on {} went from {} back to {}",
                      watch.client,  watch.key,
                      reached.value, update.revision.value};
    if (update.initial && (watch.after || &update != &watch.updates.front()))
      throw violation{"watches", "{}'s watch on {} got a listing after {}",
                      watch.client, watch.key, reached.value};
    auto due = update.initial
                 ? listing_at(watch, update.revision, states)
                 : changes_in(watch, reached, update.revision, states);
    if (!std::equal(due.begin(), due.end(), update.events.begin(),
                    update.events.end(), [](const event& x, const event& y) {
                      return x.kind == y.kind && is_same(x.entry, y.entry);
                    }))
      throw violation{"watches",
                      "{}'s watch on {}, from {} to {}, got{} in place of{}",
                      watch.client,
                      watch.key,
                      reached.value,
                      update.revision.value,
                      summary_of(update.events),
                      summary_of(due)};
    reached = update.revision;
  }
  if (auto due = changes_in(watch, reached, watch.must_reach, states);
      !due.empty())
    throw violation{"watches", "{}'s watch on {} fell silent before{}",
                    watch.client, watch.key, summary_of(due)};
}

} // namespace

void check_watches(const history& run, const timeline& states) {
  for (const auto& each : run.watches)
    check_watch(each, states);
}

} // namespace althing::checks
