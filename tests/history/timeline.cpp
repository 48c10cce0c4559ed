#include "history/timeline.hpp"

#include "history/violation.hpp"

#include <algorithm>

namespace althing::checks {

namespace {

auto first_after(const timeline::change_list& changes, revision when) {
  return std::partition_point(
    changes.begin(), changes.end(),
    [when](const event* x) { return x->entry.revision <= when; });
}

/// A key keeps its owner for life, and a removal repeats the last value.
bool follows(const event& change, const entry* before) {
  if (change.kind == event_kind::add)
    return before == nullptr;
  return before != nullptr && before->owner == change.entry.owner
         && (change.kind == event_kind::update
             || before->value == change.entry.value);
}

} // namespace

timeline::timeline(const std::vector<event>& changes) {
  revision last{1};
  for (const auto& change : changes) {
    const auto& [key, value, when, type, owner] = change.entry;
    auto& own = by_key_[key];
    if (when < last || (!own.empty() && own.back()->entry.revision == when))
      throw violation{"watches", "{} changes at revision {}, after revision {}",
                      key, when.value, last.value};
    const auto* before = at(key, when);
    if (before != nullptr && before->owner && owner && before->owner != owner
        && change.kind == event_kind::update)
      throw violation{"only the owner",
                      "{} passes to another session at revision {}", key,
                      when.value};
    if (!follows(change, before))
      throw violation{"watches",
                      "the change of {} at revision {} does not follow from "
                      "the one before",
                      key, when.value};
    last = when;
    own.push_back(&change);
    by_revision_[when].push_back(&change);
  }
}

const entry* timeline::at(const std::string& key, revision when) const {
  auto found = by_key_.find(key);
  if (found == by_key_.end())
    return nullptr;
  auto next = first_after(found->second, when);
  if (next == found->second.begin() || next[-1]->kind == event_kind::remove)
    return nullptr;
  return &next[-1]->entry;
}

std::vector<const entry*> timeline::all_at(revision when) const {
  std::vector<const entry*> all;
  for (const auto& [key, changes] : by_key_)
    if (const auto* found = at(key, when))
      all.push_back(found);
  return all;
}

std::optional<revision> timeline::next_change(const std::string& key,
                                              revision when) const {
  auto found = by_key_.find(key);
  if (found == by_key_.end())
    return std::nullopt;
  auto next = first_after(found->second, when);
  if (next == found->second.end())
    return std::nullopt;
  return (*next)->entry.revision;
}

bool is_same(const entry& x, const entry& y) {
  return x.key == y.key && x.value == y.value && x.revision == y.revision
         && x.owner == y.owner;
}

} // namespace althing::checks
