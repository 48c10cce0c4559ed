#include "history/checks.hpp"
#include "history/effects.hpp"

#include <algorithm>
#include <set>

namespace althing::checks {

namespace {

bool is_acknowledged_write(const operation& x) {
  return x.outcome == outcome::answered && x.succeeded && !x.writes.empty();
}

bool only_deletes(const operation& x) {
  return !x.writes.empty()
         && std::none_of(x.writes.begin(), x.writes.end(),
                         [](const write& each) { return each.value; });
}

/// The operations that a revision can be traced to: by a value that they put,
/// or by the revision in their answer.
class known_authors {
public:
  explicit known_authors(const std::vector<operation>& operations) {
    for (const auto& each : operations) {
      for (const auto& written : each.writes)
        if (written.value && !by_value_.emplace(*written.value, &each).second)
          throw std::logic_error{"two writes have one value: "
                                 + to_string(each)};
      if (!only_deletes(each) || !is_acknowledged_write(each))
        continue;
      if (!each.revision)
        throw std::logic_error{"a delete has no revision: " + to_string(each)};
      deletes_[*each.revision] = &each;
    }
  }

  const operation* find(revision when,
                        const timeline::change_list& changes) const {
    for (const auto* change : changes)
      if (auto found = by_value_.find(change->entry.value);
          found != by_value_.end() && change->kind != event_kind::remove)
        return found->second;
    auto found = deletes_.find(when);
    return found != deletes_.end() ? found->second : nullptr;
  }

private:
  std::map<std::string, const operation*> by_value_;
  std::map<revision, const operation*> deletes_;
};

/// Gives each removal a delete of its own, among those without an answer. To
/// take the first that fits is not enough, as a later removal may need that
/// one.
class delete_matching {
public:
  delete_matching(const history& run, const timeline& states, progress seen)
    : states_(states), seen_(std::move(seen)) {
    for (const auto& each : run.operations)
      if (each.outcome == outcome::unknown && only_deletes(each))
        for (const auto& written : each.writes)
          by_key_[written.key].push_back(&each);
  }

  bool add(revision when) {
    const auto& key = states_.by_revision().at(when).front()->entry.key;
    auto& own = candidates_[when];
    for (const auto* each : by_key_[key])
      if (may_have_made(*each, when))
        own.push_back(each);
    std::set<const operation*> tried;
    return assign(when, tried);
  }

  attribution& result() {
    return matched_;
  }

private:
  bool may_have_made(const operation& x, revision when) const {
    auto seen = seen_.lower_bound(when);
    return (seen == seen_.end() || x.start <= seen->second)
           && !foreign_owner(x, when, states_)
           && fits(x, when.previous(), states_) && explains(x, when, states_);
  }

  /// Takes a free candidate, or one whose revision can make do with another.
  bool assign(revision when, std::set<const operation*>& tried) {
    const auto& own = candidates_.at(when);
    for (const auto* each : own)
      if (matched_.emplace(each, when).second)
        return true;
    for (const auto* each : own)
      if (tried.insert(each).second && assign(matched_.at(each), tried)) {
        matched_[each] = when;
        return true;
      }
    return false;
  }

  const timeline& states_;
  progress seen_;
  std::map<std::string, std::vector<const operation*>> by_key_;
  std::map<revision, std::vector<const operation*>> candidates_;
  attribution matched_;
};

void attribute(const operation& author, revision when, const timeline& states,
               attribution& applied) {
  if (author.outcome != outcome::unknown && !is_acknowledged_write(author))
    throw violation{"applied once", "revision {} applies {}", when.value,
                    to_string(author)};
  if (auto [first, is_new] = applied.emplace(&author, when); !is_new)
    throw violation{"applied once", "revisions {} and {} both apply {}",
                    first->second.value, when.value, to_string(author)};
  if (!explains(author, when, states))
    throw violation{"atomic", "revision {} is not the whole of {}", when.value,
                    to_string(author)};
}

void check_nothing_lost(const history& run, const attribution& applied) {
  for (const auto& each : run.operations)
    if (auto found = applied.find(&each);
        is_acknowledged_write(each)
        && (found == applied.end()
            || found->second != each.revision.value_or(found->second)))
      throw violation{"nothing lost", "the changes lack {}", to_string(each)};
}

/// The session whose keys the revision removes, if it does nothing else.
session_id owner_of_removals(const timeline::change_list& changes) {
  auto owner = changes.front()->entry.owner;
  auto is_its_removal = [owner](const event* x) {
    return x->kind == event_kind::remove && x->entry.owner == owner;
  };
  return std::all_of(changes.begin(), changes.end(), is_its_removal)
           ? owner
           : session_id{};
}

/// A session's end takes all of its keys, and it writes nothing afterwards.
std::set<revision> possible_ends_of_sessions(const timeline& states,
                                             const attribution& applied) {
  std::map<session_id, revision> last_write;
  for (const auto& [author, when] : applied)
    last_write[author->session] = std::max(last_write[author->session], when);
  std::map<session_id, size_t> keys_owned;
  std::set<revision> ends;
  for (const auto& [when, changes] : states.by_revision()) {
    for (const auto* change : changes)
      if (change->kind == event_kind::add)
        ++keys_owned[change->entry.owner];
      else if (change->kind == event_kind::remove)
        --keys_owned[change->entry.owner];
    if (auto owner = owner_of_removals(changes);
        owner && keys_owned[owner] == 0 && last_write[owner] < when)
      ends.insert(when);
  }
  return ends;
}

violation unexplained(revision when, const timeline::change_list& changes) {
  const auto& key = changes.front()->entry.key;
  if (auto owner = owner_of_removals(changes))
    return {"sessions", "session {} lost {} at revision {}, yet did not end",
            owner.value, key, when.value};
  return {"applied once", "nobody had asked for the change of {} at {}", key,
          when.value};
}

} // namespace

attribution attribute_changes(const history& run, const timeline& states) {
  attribution applied;
  std::vector<revision> open;
  known_authors authors{run.operations};
  for (const auto& [when, changes] : states.by_revision())
    if (const auto* author = authors.find(when, changes))
      attribute(*author, when, states, applied);
    else
      open.push_back(when);
  check_nothing_lost(run, applied);
  auto ends = possible_ends_of_sessions(states, applied);
  std::erase_if(open, [&ends](revision x) { return ends.contains(x); });
  if (open.empty())
    return applied;
  // An operation without an answer holds no other back, so the order of the
  // rest does not depend on the matching.
  delete_matching deletes{run, states,
                          check_linearizable(run, states, applied)};
  for (auto when : open)
    if (!deletes.add(when))
      throw unexplained(when, states.by_revision().at(when));
  applied.merge(deletes.result());
  return applied;
}

} // namespace althing::checks
