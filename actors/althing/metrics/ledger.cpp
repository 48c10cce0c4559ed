#include "althing/metrics/ledger.hpp"

#include "althing/detail/conversions.hpp"
#include "althing/detail/job_keys.hpp"
#include "althing/metrics/query.hpp"

#include <cmath>

namespace althing::detail {

namespace {

void add_selected(const pb::MetricsQuery& query, const pb::CountBatch& batch,
                  pb::MemberMetrics& to) {
  auto& added = *to.add_unsaved();
  added.set_session(batch.session());
  added.set_sequence(batch.sequence());
  for (const auto& count : batch.counts())
    if (selects(query, count.job(), count.name()))
      *added.add_counts() = count;
}

double value_of(const metric_scope::entry& entry) {
  if (!entry.is_gauge)
    return static_cast<double>(entry.banked);
  // JSON has no infinity, and one would spoil the total.
  auto level = entry.cell->level.load();
  return std::isfinite(level) ? level : 0;
}

} // namespace

recorder ledger::for_job(job_id job) {
  return recorder_for({job, std::nullopt, node_->process.value});
}

recorder ledger::for_instance(job_id job, uint64_t index, revision token) {
  return recorder_for({job, index, token.value});
}

recorder ledger::recorder_for(const scope_key& key) {
  std::lock_guard lock{mutex_};
  auto& scope = scopes_[key];
  if (!scope)
    scope = std::make_shared<metric_scope>(
      metric_scope{std::get<0>(key), std::get<1>(key), std::get<2>(key)});
  recorder result;
  result.ledger_ = shared_from_this();
  result.scope_ = scope;
  return result;
}

void ledger::close(const recorder& attempt) {
  std::lock_guard lock{mutex_};
  auto& scope = *attempt.scope_;
  bank(scope);
  for (const auto& [key, entry] : scope.series)
    if (!entry.is_gauge)
      --accounts_.at({scope.job, key.first}).series;
  series_ -= scope.series.size();
  scope.series.clear();
  scope.is_closed = true;
  scopes_.erase({scope.job, scope.instance, scope.attempt});
}

std::optional<std::string> ledger::refuse(const metric_scope& scope,
                                          const std::string& name,
                                          const label_map& tags,
                                          bool is_gauge) const {
  if (auto rule = check_metric_name(name))
    return fmt::format("its name {}", *rule);
  if (tags.size() > limits::metric_tags)
    return fmt::format("it has more than {} tags", limits::metric_tags);
  for (const auto& [key, value] : tags)
    if (auto rule = check_label(key, value))
      return fmt::format("a tag {}", *rule);
  if (scope.series.contains({name, tags}))
    return "it cannot be both a counter and a gauge";
  if (series_ >= limits::series)
    return fmt::format("this node has {} series already", limits::series);
  if (!is_gauge && accounts_.size() >= limits::counter_names
      && !accounts_.contains({scope.job, name}))
    return fmt::format("this node counts under {} names already",
                       limits::counter_names);
  return std::nullopt;
}

std::shared_ptr<metric_cell> ledger::open(metric_scope& scope,
                                          const std::string& name,
                                          const label_map& tags,
                                          bool is_gauge) {
  std::lock_guard lock{mutex_};
  if (scope.is_closed)
    return nullptr;
  if (auto found = scope.series.find({name, tags});
      found != scope.series.end() && found->second.is_gauge == is_gauge)
    return found->second.cell;
  if (auto reason = refuse(scope, name, tags, is_gauge)) {
    if (auto now = node_->now(); now >= quiet_until_) {
      quiet_until_ = now + 1s;
      node_->log->warn("cannot record {}: {}",
                       as_printable(name, limits::metric_name_bytes), *reason);
    }
    return nullptr;
  }
  ++series_;
  if (!is_gauge)
    ++accounts_[{scope.job, name}].series;
  auto cell = std::make_shared<metric_cell>();
  scope.series[{name, tags}] = {cell, is_gauge};
  return cell;
}

void ledger::set_session(session_id session) {
  std::lock_guard lock{mutex_};
  session_ = session;
}

void ledger::bank(metric_scope& scope) {
  for (auto& [key, entry] : scope.series) {
    auto count = entry.cell->count.load();
    if (auto before = std::exchange(entry.banked, count);
        count != before && scope.job)
      accounts_.at({scope.job, key.first}).unsaved += count - before;
  }
}

pb::CountBatch ledger::unsaved() {
  for (auto& [key, scope] : scopes_)
    bank(*scope);
  pb::CountBatch batch;
  batch.set_session(session_.value);
  batch.set_sequence(last_sequence_ + 1);
  for (const auto& [key, each] : accounts_) {
    if (each.unsaved == 0)
      continue;
    auto& count = *batch.add_counts();
    count.set_job(key.first.value);
    count.set_name(key.second);
    count.set_value(each.unsaved);
  }
  return batch;
}

pb::CountBatch ledger::begin_save() {
  std::lock_guard lock{mutex_};
  under_way_ = unsaved();
  ++last_sequence_;
  for (auto& [key, each] : accounts_)
    each.unsaved = 0;
  // Accounts stay while a batch is under way, which may yet come back to them.
  if (under_way_.counts().empty())
    std::erase_if(accounts_,
                  [](const auto& x) { return x.second.series == 0; });
  return under_way_;
}

void ledger::end_save(bool must_save_again) {
  std::lock_guard lock{mutex_};
  if (must_save_again)
    for (const auto& count : under_way_.counts())
      accounts_.at({job_id{count.job()}, count.name()}).unsaved
        += count.value();
  under_way_.Clear();
  std::erase_if(accounts_, [](const auto& x) {
    return x.second.series == 0 && x.second.unsaved == 0;
  });
}

rejection ledger::report(const pb::MetricsQuery& query, pb::MemberMetrics& to) {
  std::lock_guard lock{mutex_};
  to.set_session(session_.value);
  add_selected(query, under_way_, to);
  add_selected(query, unsaved(), to);
  size_t bytes = 0;
  for (const auto& [key, scope] : scopes_) {
    for (const auto& [id, entry] : scope->series) {
      // A gauge's total needs its series.
      if (!selects(query, scope->job.value, id.first)
          || (query.brief() && !entry.is_gauge))
        continue;
      auto& series = *to.add_series();
      series.set_job(scope->job.value);
      series.set_name(id.first);
      *series.mutable_tags() = to_pb(id.second);
      series.set_is_gauge(entry.is_gauge);
      series.set_value(value_of(entry));
      series.set_member(node_->self.name());
      if (scope->instance)
        series.set_instance(*scope->instance);
      series.set_attempt(scope->attempt);
      bytes += series.ByteSizeLong();
      if (bytes > limits::metrics_bytes)
        return too_many_metrics();
    }
  }
  return std::nullopt;
}

} // namespace althing::detail
