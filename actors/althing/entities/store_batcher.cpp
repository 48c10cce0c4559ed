#include "althing/entities/store_batcher.hpp"

namespace althing::detail {

namespace {

/// Under way at a time. What comes meanwhile makes the next request larger.
constexpr size_t max_commits = 1;
constexpr size_t max_reads = 2;

constexpr size_t commit_target_bytes = limits::mib;
constexpr int shards_per_request = 1'024;

/// With the largest ids, their ranges stay below the limit of a request.
constexpr size_t loads_per_request = 512;

} // namespace

void store_batcher::load(std::weak_ptr<output_gate> gate, pb::ShardRead read,
                         purpose why, load_handler then) {
  queue_for(why).push_back(
    {std::move(gate), std::move(read), why, std::move(then)});
}

std::deque<store_batcher::pending_load>& store_batcher::queue_for(purpose why) {
  return why == purpose::activation ? to_activate_ : to_load_;
}

void store_batcher::enlist(const std::shared_ptr<output_gate>& gate) {
  if (gate->is_ready() && !std::exchange(gate->is_enlisted_, true))
    (gate->ready_weight() > 0 ? to_commit_ : to_confirm_).emplace_back(gate);
}

void store_batcher::flush(bool may_activate) {
  while (confirmations_under_way_ < max_reads && !to_confirm_.empty())
    send_confirmation();
  while (commits_under_way_ < max_commits && !to_commit_.empty())
    send_commit();
  while (loading_.size() < max_reads
         && (!to_load_.empty() || (may_activate && !to_activate_.empty())))
    send_loads(may_activate);
}

void store_batcher::stop() {
  to_load_.clear();
  to_activate_.clear();
  for (auto& loads : loading_)
    loads.clear();
}

void store_batcher::send_confirmation() {
  pb::ReadShards request;
  gate_list gates;
  for (; !to_confirm_.empty() && request.reads_size() < shards_per_request;
       to_confirm_.pop_front()) {
    auto gate = to_confirm_.front().lock();
    if (gate && gate->ready_weight() > 0) {
      to_commit_.emplace_back(gate);
    } else if (gate) {
      gate->is_enlisted_ = false;
      gate->send();
      *request.add_reads() = gate->new_read();
      gates.emplace_back(gate);
    }
  }
  if (!gates.empty())
    store_.confirm(std::move(request),
                   settler(std::move(gates), confirmations_under_way_));
}

void store_batcher::send_commit() {
  pb::CommitShards request;
  gate_list gates;
  size_t weight = 0;
  for (; !to_commit_.empty() && request.commits_size() < shards_per_request;
       to_commit_.pop_front()) {
    auto gate = to_commit_.front().lock();
    if (!gate)
      continue;
    weight += gate->ready_weight();
    if (weight > commit_target_bytes && !gates.empty())
      break;
    gate->is_enlisted_ = false;
    *request.add_commits() = gate->send();
    gates.emplace_back(gate);
  }
  if (!gates.empty())
    store_.commit(std::move(request),
                  settler(std::move(gates), commits_under_way_));
}

entity_store::handler store_batcher::settler(gate_list gates,
                                             size_t& under_way) {
  ++under_way;
  return [this, gates = std::move(gates), &under_way](pb::StoreResult& result) {
    --under_way;
    auto now = env_.now();
    quota_.on_result(result, now);
    auto outcome = result.shards().begin();
    for (const auto& each : gates) {
      if (auto gate = each.lock())
        gate->settle(outcome->outcome(), now);
      ++outcome;
    }
  };
}

void store_batcher::send_loads(bool may_activate) {
  pb::ReadShards request;
  std::vector<pending_load> loads;
  auto take_from = [&](std::deque<pending_load>& queue) {
    for (; !queue.empty() && loads.size() < loads_per_request;
         queue.pop_front()) {
      if (queue.front().gate.expired())
        continue;
      *request.add_reads() = queue.front().read;
      loads.push_back(std::move(queue.front()));
    }
  };
  take_from(to_load_);
  if (may_activate)
    take_from(to_activate_);
  if (loads.empty())
    return;
  auto at = loading_.insert(loading_.end(), std::move(loads));
  store_.load(std::move(request), [this, at](pb::StoreResult& result) {
    auto done = std::move(*at);
    loading_.erase(at);
    quota_.on_result(result, env_.now());
    on_loaded(done, result);
  });
}

void store_batcher::on_loaded(std::vector<pending_load>& loads,
                              pb::StoreResult& result) {
  std::vector<pending_load*> unfinished;
  auto found = result.mutable_shards()->begin();
  for (auto& load : loads) {
    auto& brought = *found++;
    auto gate = load.gate.lock();
    if (!gate)
      continue;
    auto is_partial = brought.outcome() == pb::ShardResult::PARTIAL;
    if (brought.outcome() == pb::ShardResult::DONE
        || (is_partial && load.why == purpose::page
            && brought.rows_size() > 0)) {
      if (!load.rows.empty()) {
        load.rows.MergeFrom(brought.rows());
        brought.mutable_rows()->Swap(&load.rows);
      }
      load.then(brought);
    } else if (is_partial) {
      // An entity's rows start over, so that they are all from one moment.
      if (load.why == purpose::bookkeeping)
        skip_loaded(load, brought);
      unfinished.push_back(&load);
    } else {
      gate->owner_.on_lost(brought.outcome());
    }
  }
  // The first load of a request has the whole reply to itself.
  for (; !unfinished.empty(); unfinished.pop_back())
    queue_for(unfinished.back()->why).push_front(std::move(*unfinished.back()));
}

void store_batcher::skip_loaded(pending_load& load, pb::ShardResult& result) {
  load.read.clear_claims();
  auto& ranges = *load.read.mutable_ranges();
  ranges.DeleteSubrange(0, static_cast<int>(result.ranges_done()));
  if (result.rows().empty())
    return;
  const auto& last = result.rows().rbegin()->key();
  if (last >= ranges[0].from())
    ranges[0].set_from(last + '\0');
  load.rows.MergeFrom(result.rows());
}

} // namespace althing::detail
