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
  if (entry.kind == metric_kind::counter)
    return static_cast<double>(entry.banked);
  // JSON has no infinity, and one would spoil the total.
  auto level = entry.cell->level.load();
  return std::isfinite(level) ? level : 0;
}

} // namespace

recorder ledger::for_job(job_id job, const std::string& title) {
  return recorder_for({job, std::nullopt, node_->process.value},
                      title.empty() && job ? std::to_string(job.value) : title);
}

recorder ledger::for_instance(job_id job, const std::string& path,
                              uint64_t index, revision token) {
  return recorder_for({job, index, token.value}, path);
}

recorder ledger::recorder_for(const scope_key& key, const std::string& title) {
  std::lock_guard lock{mutex_};
  auto& scope = scopes_[key];
  if (!scope)
    scope = std::make_shared<metric_scope>(metric_scope{
      std::get<0>(key), std::get<1>(key), std::get<2>(key), title});
  recorder result;
  result.ledger_ = shared_from_this();
  result.scope_ = scope;
  return result;
}

void ledger::close(const recorder& attempt) {
  std::lock_guard lock{mutex_};
  auto& scope = *attempt.scope_;
  bank(scope);
  for (const auto& [key, entry] : scope.series) {
    if (entry.kind == metric_kind::counter)
      --accounts_.at({scope.job, key.first}).series;
    series_ -= 1 + entry.cell->bounds.size();
  }
  scope.series.clear();
  scope.is_closed = true;
  scopes_.erase({scope.job, scope.instance, scope.attempt});
}

std::optional<std::string>
ledger::refuse(const metric_scope& scope, const std::string& name,
               const label_map& tags, metric_kind kind,
               const std::vector<double>& bounds) const {
  if (auto rule = check_metric_name(name))
    return fmt::format("its name {}", *rule);
  if (tags.size() > limits::metric_tags)
    return fmt::format("it has more than {} tags", limits::metric_tags);
  for (const auto& [key, value] : tags)
    if (auto rule = check_label(key, value))
      return fmt::format("a tag {}", *rule);
  if (scope.series.contains({name, tags}))
    return "it is of another kind already, or has other bounds";
  if (bounds.size() > limits::histogram_bounds
      || !std::ranges::all_of(bounds, [](double x) { return std::isfinite(x); })
      || std::ranges::adjacent_find(bounds, std::greater_equal{})
           != bounds.end())
    return fmt::format("its bounds must be at most {} finite numbers that rise",
                       limits::histogram_bounds);
  if (series_ + bounds.size() >= limits::series)
    return fmt::format("this node has {} series already", limits::series);
  if (kind == metric_kind::counter && accounts_.size() >= limits::counter_names
      && !accounts_.contains({scope.job, name}))
    return fmt::format("this node counts under {} names already",
                       limits::counter_names);
  return std::nullopt;
}

std::shared_ptr<metric_cell> ledger::open(metric_scope& scope,
                                          const std::string& name,
                                          const label_map& tags,
                                          metric_kind kind,
                                          const std::vector<double>& bounds) {
  std::lock_guard lock{mutex_};
  if (scope.is_closed)
    return nullptr;
  if (auto found = scope.series.find({name, tags});
      found != scope.series.end() && found->second.kind == kind
      && found->second.cell->bounds == bounds)
    return found->second.cell;
  if (auto reason = refuse(scope, name, tags, kind, bounds)) {
    if (auto now = node_->now(); now >= quiet_until_) {
      quiet_until_ = now + 1s;
      node_->log->warn("cannot record {}: {}",
                       as_printable(name, limits::metric_name_bytes), *reason);
    }
    return nullptr;
  }
  series_ += 1 + bounds.size();
  if (kind == metric_kind::counter)
    ++accounts_[{scope.job, name}].series;
  auto cell = std::make_shared<metric_cell>();
  cell->bounds = bounds;
  if (kind == metric_kind::histogram)
    cell->buckets = std::vector<std::atomic<uint64_t>>(bounds.size() + 1);
  scope.series[{name, tags}] = {cell, kind};
  return cell;
}

std::vector<live_series> ledger::live() {
  std::lock_guard lock{mutex_};
  std::vector<live_series> all;
  for (const auto& [key, scope] : scopes_)
    for (const auto& [id, entry] : scope->series)
      all.push_back({id.first, id.second, scope->title, scope->instance,
                     entry.kind, entry.cell});
  return all;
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
      auto is_gauge = entry.kind == metric_kind::gauge;
      // A gauge's total needs its series.
      if (entry.kind == metric_kind::histogram
          || !selects(query, scope->job.value, id.first)
          || (query.brief() && !is_gauge))
        continue;
      auto& series = *to.add_series();
      series.set_job(scope->job.value);
      series.set_name(id.first);
      *series.mutable_tags() = to_pb(id.second);
      series.set_is_gauge(is_gauge);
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
