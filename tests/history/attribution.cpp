#include "history/checks.hpp"

#include <algorithm>
#include <list>

namespace althing::checks {

namespace {

bool may_have_written(const operation& x) {
  return x.outcome == outcome::unknown
         || (x.outcome == outcome::answered && x.succeeded);
}

bool only_deletes(const operation& x) {
  return !x.writes.empty()
         && std::none_of(x.writes.begin(), x.writes.end(),
                         [](const write& each) { return each.value; });
}

/// Whether the operation would make exactly these changes.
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

bool is_end_of_session(const timeline::change_list& changes) {
  auto owner = changes.front()->entry.owner;
  return owner
         && std::all_of(
           changes.begin(), changes.end(), [owner](const event* x) {
             return x->kind == event_kind::remove && x->entry.owner == owner;
           });
}

class authors {
public:
  explicit authors(const std::vector<operation>& operations) {
    for (const auto& each : operations) {
      for (const auto& written : each.writes)
        if (written.value && !by_value_.emplace(*written.value, &each).second)
          throw std::logic_error{"two writes have one value: "
                                 + to_string(each)};
      if (only_deletes(each) && each.outcome == outcome::unknown)
        doubtful_deletes_.push_back(&each);
      else if (only_deletes(each) && may_have_written(each))
        deletes_[each.revision.value()] = &each;
    }
    doubtful_deletes_.sort(
      [](auto* x, auto* y) { return x->start < y->start; });
  }

  /// Null for the end of a session.
  const operation* take(revision when, const timeline& states) {
    const auto& changes = states.by_revision().at(when);
    for (const auto* change : changes)
      if (auto found = by_value_.find(change->entry.value);
          found != by_value_.end() && change->kind != event_kind::remove)
        return found->second;
    if (auto found = deletes_.find(when); found != deletes_.end())
      return found->second;
    if (is_end_of_session(changes))
      return nullptr;
    // The earliest leaves the later ones, which fit less often, for later.
    auto found
      = std::find_if(doubtful_deletes_.begin(), doubtful_deletes_.end(),
                     [&](auto* x) { return explains(*x, when, states); });
    if (found == doubtful_deletes_.end())
      throw violation{"applied once", "nobody asked for the change of {} at {}",
                      changes.front()->entry.key, when.value};
    const auto* author = *found;
    doubtful_deletes_.erase(found);
    return author;
  }

private:
  std::map<std::string, const operation*> by_value_;
  std::map<revision, const operation*> deletes_;
  std::list<const operation*> doubtful_deletes_;
};

} // namespace

attribution attribute_changes(const history& run, const timeline& states) {
  attribution applied;
  authors candidates{run.operations};
  for (const auto& [when, changes] : states.by_revision()) {
    const auto* author = candidates.take(when, states);
    if (author == nullptr)
      continue;
    if (!may_have_written(*author))
      throw violation{"applied once", "revision {} applies {}", when.value,
                      to_string(*author)};
    if (auto [first, is_new] = applied.emplace(author, when); !is_new)
      throw violation{"applied once", "revisions {} and {} both apply {}",
                      first->second.value, when.value, to_string(*author)};
    if (!explains(*author, when, states))
      throw violation{"atomic", "revision {} is not the whole of {}",
                      when.value, to_string(*author)};
  }
  for (const auto& each : run.operations) {
    if (each.outcome != outcome::answered || !each.succeeded
        || each.writes.empty())
      continue;
    auto found = applied.find(&each);
    if (found == applied.end() || found->second != each.revision)
      throw violation{"nothing lost", "the changes lack {}", to_string(each)};
  }
  return applied;
}

} // namespace althing::checks
