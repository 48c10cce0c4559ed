#include "althing/metrics/tally.hpp"

namespace althing::detail {

namespace {

std::map<uint64_t, uint64_t> sequences_in(const pb::SavedCounts& saved) {
  std::map<uint64_t, uint64_t> sequences;
  for (const auto& saver : saved.savers())
    sequences[saver.session()] = saver.sequence();
  return sequences;
}

using instance_name = std::pair<uint64_t, uint64_t>;

/// Members answer at different times, so two may report on one instance.
std::map<instance_name, uint64_t>
last_attempts_in(const std::vector<pb::MemberMetrics>& pulled) {
  std::map<instance_name, uint64_t> attempts;
  for (const auto& member : pulled) {
    for (const auto& series : member.series()) {
      if (series.has_instance()) {
        auto& last = attempts[{series.job(), series.instance()}];
        last = std::max(last, series.attempt());
      }
    }
  }
  return attempts;
}

} // namespace

count_map add_up(const std::vector<pb::MemberMetrics>& pulled,
                 const pb::SavedCounts& saved) {
  count_map totals;
  for (const auto& count : saved.totals())
    totals[{count.job(), count.name()}] += count.value();
  auto sequences = sequences_in(saved);
  for (const auto& member : pulled) {
    for (const auto& batch : member.unsaved()) {
      auto saver = sequences.find(batch.session());
      if (saver != sequences.end() && batch.sequence() > saver->second)
        for (const auto& count : batch.counts())
          totals[{count.job(), count.name()}] += count.value();
    }
  }
  return totals;
}

void rate_history::add(instant now, const count_map& totals) {
  std::erase_if(tracks_,
                [&totals](const auto& x) { return !totals.contains(x.first); });
  auto before = std::exchange(added_at_, now);
  auto seconds
    = std::chrono::duration<double>{now - before.value_or(now)}.count();
  for (const auto& [counter, total] : totals) {
    if (tracks_.size() >= max_counters && !tracks_.contains(counter))
      continue;
    auto& target = tracks_[counter];
    auto growth = std::max(total, target.peak) - target.peak;
    target.peak += growth;
    if (seconds > 0)
      target.rates.push_back(static_cast<double>(growth) / seconds);
    if (target.rates.size() > max_buckets)
      target.rates.pop_front();
  }
}

std::vector<double>
rate_history::rates_of(const count_map::key_type& counter) const {
  auto found = tracks_.find(counter);
  if (found == tracks_.end())
    return {};
  return {found->second.rates.begin(), found->second.rates.end()};
}

pb::ClusterMetrics assemble(const pb::MetricsQuery& query,
                            std::vector<pb::MemberMetrics> pulled,
                            const pb::SavedCounts& saved,
                            const rate_history& history) {
  std::map<count_map::key_type, double> totals;
  for (const auto& [counter, total] : add_up(pulled, saved))
    totals[counter] = static_cast<double>(total);
  std::map<uint64_t, pb::JobMetrics> jobs;
  for (auto job : query.jobs())
    jobs.try_emplace(job);
  auto sequences = sequences_in(saved);
  auto attempts = last_attempts_in(pulled);
  for (auto& member : pulled) {
    if (!sequences.contains(member.session()))
      continue;
    for (auto& series : *member.mutable_series()) {
      if (series.has_instance()
          && series.attempt() < attempts.at({series.job(), series.instance()}))
        continue;
      totals[{series.job(), series.name()}]
        += series.is_gauge() ? series.value() : 0;
      if (auto& job = jobs[series.job()]; !query.brief())
        *job.add_series() = std::move(series);
    }
  }
  for (const auto& [counter, value] : totals) {
    auto& total = *jobs[counter.first].add_totals();
    total.set_name(counter.second);
    total.set_value(value);
    for (auto rate : history.rates_of(counter))
      total.add_rates(rate);
  }
  pb::ClusterMetrics result;
  for (auto& [id, job] : jobs) {
    job.set_job(id);
    *result.add_jobs() = std::move(job);
  }
  return result;
}

} // namespace althing::detail
