#include "history/random_history.hpp"

#include "history/reference.hpp"

#include <algorithm>

namespace althing::checks {

namespace {

using testing::seeded_random;

const std::vector<std::string> keys{"/a", "/b", "/c"};

template <class List>
auto& any_of(List& all, seeded_random& random) {
  return all[random.below(all.size())];
}

timespan ticks_below(uint64_t bound, seeded_random& random) {
  return std::chrono::seconds{static_cast<int64_t>(random.below(bound))};
}

txn_condition random_condition(const sequential_model& model,
                               seeded_random& random) {
  if (model.changes.empty() || random.one_in(3))
    return txn_condition::absent(any_of(keys, random));
  const auto& known = any_of(model.changes, random).entry;
  return random.one_in(2)
           ? txn_condition::has_value(known.key, known.value)
           : txn_condition::at_revision(known.key, known.revision);
}

/// Two sessions are in use, and each one that ends makes way for another.
session_id random_session(const sequential_model& model,
                          seeded_random& random) {
  return random.one_in(4)
           ? session_id{}
           : session_id{model.ended.size() + 1 + random.below(2)};
}

operation random_request(sequential_model& model, int step,
                         seeded_random& random) {
  operation x{.is_grant = random.one_in(12)};
  if (x.is_grant)
    return x;
  x.session = random_session(model, random);
  if (random.one_in(4))
    x.conditions.push_back(random_condition(model, random));
  auto only_reads = random.one_in(4);
  auto only_deletes = random.one_in(2);
  for (const auto& key : keys) {
    if (random.one_in(only_reads ? 2 : 6))
      x.reads.push_back({key});
    if (only_reads || random.one_in(2))
      continue;
    auto value = key + '=' + std::to_string(step);
    if (key != keys.front() && x.session && !random.one_in(4))
      model.ephemeral_values.insert(value);
    x.writes.push_back({key, value});
    if (only_deletes || random.one_in(5))
      x.writes.back().value.reset();
  }
  return x;
}

void distort_operation(operation& x, const history& run,
                       seeded_random& random) {
  auto some_revision = revision{random.below(run.changes.size() + 2)};
  switch (random.below(7)) {
    case 0:
      x.start = ticks_below(4 * run.operations.size(), random);
      x.end = x.start + ticks_below(4, random);
      break;
    case 1:
      x.outcome = static_cast<outcome>(random.below(3));
      x.revision = x.revision.value_or(some_revision);
      break;
    case 2:
      x.revision = some_revision;
      break;
    case 3:
      x.session = session_id{random.below(4)};
      break;
    case 4:
      if (!x.conditions.empty())
        x.succeeded = !x.succeeded;
      x.revision = x.revision.value_or(some_revision);
      break;
    case 5:
      if (!x.writes.empty())
        x.writes.pop_back();
      x.revision = x.revision.value_or(some_revision);
      break;
    default:
      if (x.reads.empty())
        break;
      auto& seen = any_of(x.reads, random);
      const auto& other = any_of(run.changes, random).entry;
      seen.found = other.key == seen.key ? std::optional{other} : std::nullopt;
  }
}

void distort_change(std::vector<event>& changes, seeded_random& random) {
  auto at = changes.begin() + static_cast<int>(random.below(changes.size()));
  auto again = *at;
  again.entry.revision = changes.back().entry.revision.next();
  switch (random.below(6)) {
    case 0:
      changes.erase(at);
      break;
    case 1:
      at->kind = static_cast<event_kind>(random.below(3));
      break;
    case 2:
      at->entry.owner = session_id{random.below(3)};
      break;
    case 3:
      ++at->entry.revision;
      std::stable_sort(changes.begin(), changes.end(), [](auto& x, auto& y) {
        return x.entry.revision < y.entry.revision;
      });
      break;
    default:
      again.kind = static_cast<event_kind>(random.below(3));
      changes.push_back(again);
  }
}

} // namespace

history correct_history(seeded_random& random, int steps) {
  history run;
  sequential_model model;
  for (int step = 0; step < steps; ++step) {
    if (random.one_in(8))
      model.end(session_id{model.ended.size() + 1});
    if (random.one_in(8))
      ++model.now;
    auto x = random_request(model, step, random);
    std::chrono::seconds now{3 * step};
    x.start = now - ticks_below(6, random);
    x.end = now + ticks_below(6, random);
    if (random.one_in(3)) {
      // It may take effect long after its client has given up.
      x.start -= ticks_below(12, random);
      x.end = x.start;
      if (!random.one_in(3))
        model.run(x);
    } else {
      x = model.run(x);
      if (x.writes.empty() && !x.is_grant && random.one_in(2))
        x.revision.reset();
    }
    run.operations.push_back(x);
    std::swap(run.operations.back(), any_of(run.operations, random));
  }
  run.changes = model.changes;
  return run;
}

void distort(history& run, seeded_random& random) {
  if (run.changes.empty() || run.operations.empty())
    return;
  if (random.one_in(4)) {
    distort_change(run.changes, random);
  } else if (random.one_in(8)) {
    std::swap(run.operations.back(), any_of(run.operations, random));
    run.operations.pop_back();
  } else {
    distort_operation(any_of(run.operations, random), run, random);
  }
}

} // namespace althing::checks
