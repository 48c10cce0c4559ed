#include "logbook.hpp"

#include <fmt/format.h>

#include <fstream>

namespace althing::fault_run {

namespace {

constexpr size_t max_complaints = 20;

std::string result_of(const checks::operation& x) {
  if (x.outcome != checks::outcome::answered)
    return x.outcome == checks::outcome::unknown ? "unknown" : "refused";
  return x.succeeded ? "done" : "condition failed";
}

std::string line_for(const event& x) {
  return fmt::format("revision {}: {} {}={} of session {}\n",
                     x.entry.revision.value,
                     x.kind == event_kind::remove ? "remove" : "put",
                     x.entry.key, x.entry.value, x.entry.owner.value);
}

} // namespace

void logbook::add(const std::string& kind, checks::operation ended) {
  auto result = result_of(ended);
  std::lock_guard guard{mutex_};
  ++counts_[kind + ": " + result];
  if (!ended.writes.empty())
    ++counts_["all writes: " + result];
  ++counts_["operations"];
  history_.operations.push_back(std::move(ended));
}

void logbook::add(checks::watch_record ended) {
  std::lock_guard guard{mutex_};
  history_.watches.push_back(std::move(ended));
}

void logbook::count(const std::string& what, uint64_t amount) {
  std::lock_guard guard{mutex_};
  counts_[what] += amount;
}

void logbook::complain(std::string what) {
  std::lock_guard guard{mutex_};
  if (complaints_.size() < max_complaints)
    complaints_.push_back(std::move(what));
}

std::string logbook::counts() const {
  std::lock_guard guard{mutex_};
  std::string fields;
  for (const auto& [what, amount] : counts_)
    fields
      += fmt::format("{}\"{}\": {}", fields.empty() ? "" : ", ", what, amount);
  return '{' + fields + '}';
}

std::vector<std::string> logbook::complaints() const {
  std::lock_guard guard{mutex_};
  return complaints_;
}

checks::history logbook::history() const {
  std::lock_guard guard{mutex_};
  return history_;
}

void write_history(const checks::history& run, const std::string& path) {
  std::ofstream file{path};
  for (const auto& each : run.operations)
    file << to_string(each) << '\n';
  for (const auto& each : run.changes)
    file << line_for(each);
  for (const auto& each : run.tenures)
    file << fmt::format("{} was held{} from {} to {}\n", each.lock,
                        each.is_shared ? " shared" : "", each.token.value,
                        each.ended.value);
  for (const auto& watch : run.watches) {
    file << fmt::format("{} watched {} after {}\n", watch.client, watch.key,
                        watch.after.value);
    for (const auto& update : watch.updates) {
      file << fmt::format("  up to {}\n", update.revision.value);
      for (const auto& each : update.events)
        file << "    " << line_for(each);
    }
  }
}

} // namespace althing::fault_run
