#include "history/reference.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace althing::checks {

namespace {

std::optional<entry> find(const sequential_model& model,
                          const std::string& key) {
  auto found = model.keys.find(key);
  return found != model.keys.end() ? std::optional{found->second}
                                   : std::nullopt;
}

bool is_ephemeral(const sequential_model& model, const write& x) {
  return x.value && model.ephemeral_values.contains(*x.value);
}

bool permits(const sequential_model& model, session_id caller, const write& x) {
  auto current = find(model, x.key);
  if (model.ended.contains(caller) || (is_ephemeral(model, x) && !caller))
    return false;
  if (!current)
    return true;
  return (!current->owner || current->owner == caller)
         && (!x.value || is_ephemeral(model, x) == bool{current->owner});
}

void note(sequential_model& model, event_kind kind, entry changed) {
  changed.revision = model.now;
  if (kind == event_kind::remove)
    model.keys.erase(changed.key);
  else
    model.keys[changed.key] = changed;
  model.changes.push_back({kind, std::move(changed)});
}

auto fields_of(const entry& x) {
  return std::tie(x.key, x.value, x.revision, x.owner);
}

bool is_same_answer(const operation& given, const operation& due) {
  auto is_same_read = [](const read& x, const read& y) {
    return x.found && y.found ? fields_of(*x.found) == fields_of(*y.found)
                              : !x.found && !y.found;
  };
  return due.outcome == outcome::answered && due.succeeded == given.succeeded
         && (!given.revision || given.revision == due.revision)
         && std::equal(given.reads.begin(), given.reads.end(),
                       due.reads.begin(), due.reads.end(), is_same_read);
}

class search {
public:
  explicit search(const history& run) : run_(run) {
    for (const auto& each : run.changes) {
      last_ = std::max(last_, each.entry.revision);
      if (each.entry.owner) {
        start_.ephemeral_values.insert(each.entry.value);
        sessions_.insert(each.entry.owner);
      }
    }
    for (const auto& each : run.operations)
      last_ = std::max(last_, each.revision.value_or(last_));
  }

  bool succeeds() {
    return extends(start_, std::vector<bool>(run_.operations.size()));
  }

private:
  using done_list = std::vector<bool>;

  bool extends(const sequential_model& model, const done_list& done) {
    // The keys follow from the revision, once the changes agree.
    if (model.now > last_ || !agrees(model)
        || !visited_.emplace(done, model.now, model.ended).second)
      return false;
    auto first_end = timespan::max();
    for (size_t i = 0; i < done.size(); ++i)
      if (!done[i] && run_.operations[i].outcome == outcome::answered)
        first_end = std::min(first_end, run_.operations[i].end);
    if (first_end == timespan::max()
        && model.changes.size() == run_.changes.size())
      return true;
    for (size_t i = 0; i < done.size(); ++i)
      if (!done[i] && run_.operations[i].start <= first_end
          && extends_with(i, model, done))
        return true;
    for (auto id : sessions_) {
      auto next = model;
      next.end(id);
      if (next.now > model.now && extends(next, done))
        return true;
    }
    auto next = model;
    ++next.now;
    return extends(next, done);
  }

  bool extends_with(size_t index, sequential_model model, done_list done) {
    const auto& x = run_.operations[index];
    auto before = model.now;
    auto ended = model.ended;
    // The checks let an unanswered delete pass after the end of its session.
    if (x.outcome == outcome::unknown
        && std::none_of(x.writes.begin(), x.writes.end(),
                        [](const write& each) { return each.value; }))
      model.ended.clear();
    auto due = model.run(x);
    model.ended = ended;
    done[index] = true;
    return (x.outcome == outcome::answered
              ? is_same_answer(x, due)
              : x.outcome == outcome::unknown && model.now > before)
           && extends(model, done);
  }

  /// Whether the history has the model's changes, and so far no others.
  bool agrees(const sequential_model& model) const {
    const auto& claimed = run_.changes;
    auto later = std::find_if(claimed.begin(), claimed.end(), [&](auto& x) {
      return x.entry.revision > model.now;
    });
    return std::is_permutation(
      claimed.begin(), later, model.changes.begin(), model.changes.end(),
      [](const event& x, const event& y) {
        return x.kind == y.kind && fields_of(x.entry) == fields_of(y.entry);
      });
  }

  const history& run_;
  sequential_model start_;
  revision last_;
  std::set<session_id> sessions_;
  std::set<std::tuple<done_list, revision, std::set<session_id>>> visited_;
};

} // namespace

operation sequential_model::run(operation x) {
  x.outcome = outcome::answered;
  x.succeeded = true;
  for (const auto& each : x.conditions) {
    auto current = find(*this, each.key).value_or(entry{});
    x.succeeded &= each.value ? current.revision && current.value == each.value
                              : current.revision == each.revision;
  }
  for (auto& each : x.reads)
    each.found = find(*this, each.key);
  if (x.is_grant)
    ++now;
  x.revision = now;
  if (!x.succeeded)
    return x;
  for (const auto& each : std::exchange(x.writes, {}))
    if (each.value || keys.contains(each.key))
      x.writes.push_back(each);
    else
      x.reads.push_back({each.key});
  for (const auto& each : x.writes)
    if (!permits(*this, x.session, each))
      x.outcome = outcome::refused;
  if (x.writes.empty() || x.outcome == outcome::refused)
    return x;
  x.revision = ++now;
  for (const auto& each : x.writes)
    if (!each.value)
      note(*this, event_kind::remove, keys.at(each.key));
    else
      note(*this,
           keys.contains(each.key) ? event_kind::update : event_kind::add,
           {.key = each.key,
            .value = *each.value,
            .owner = is_ephemeral(*this, each) ? x.session : session_id{}});
  return x;
}

void sequential_model::end(session_id id) {
  ended.insert(id);
  std::vector<entry> owned;
  for (const auto& [key, each] : keys)
    if (each.owner == id)
      owned.push_back(each);
  if (!owned.empty())
    ++now;
  for (const auto& each : owned)
    note(*this, event_kind::remove, each);
}

bool some_order_explains(const history& run) {
  return search{run}.succeeds();
}

} // namespace althing::checks
