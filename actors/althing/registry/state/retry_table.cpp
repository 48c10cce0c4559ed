#include "althing/registry/state/retry_table.hpp"

#include "althing/detail/check.hpp"
#include "althing/detail/rejections.hpp"

namespace althing::detail {

namespace {

size_t weight_of(const stored_reply& result) {
  return result.weight() + 64;
}

pb::Reply unknown_client() {
  pb::Reply reply;
  *reply.mutable_error()
    = reject::with(errc::overloaded, "the client's record was evicted");
  reply.set_unknown_client(true);
  return reply;
}

/// Without a result on record, the write may or may not have run.
pb::Reply repeat(const stored_reply* result) {
  pb::Reply reply;
  if (result != nullptr)
    ALTHING_CHECK(reply.ParseFromString(result->bytes));
  else
    *reply.mutable_error() = reject::with(errc::outcome_unknown);
  reply.set_replicated(true);
  return reply;
}

} // namespace

void retry_table::add(uint64_t id, uint64_t nonce, uint64_t floor) {
  if (by_id_.contains(id))
    return;
  by_id_[id] = clients_.insert(clients_.end(), {id, nonce, floor, {}});
  evict();
}

void retry_table::remember(uint64_t sequence, stored_reply result) {
  ALTHING_CHECK(!clients_.empty());
  auto& caller = clients_.back();
  store(caller, sequence, std::move(result));
  if (caller.results.size() > bounds_.results_per_client)
    raise_floor(caller, caller.results.begin()->first + 1);
  evict();
}

pb::Reply retry_table::run_once(const pb::WriteId& id,
                                const std::function<pb::Reply()>& run) {
  auto found = by_id_.find(id.client());
  if (found == by_id_.end() || found->second->nonce != id.nonce())
    return unknown_client();
  clients_.splice(clients_.end(), clients_, found->second);
  auto& caller = clients_.back();
  raise_floor(caller, id.floor());
  if (id.barred() != 0 && id.barred() >= caller.floor
      && !caller.results.contains(id.barred())) {
    pb::Reply never_ran;
    *never_ran.mutable_error() = reject::with(errc::outcome_unknown);
    remember(id.barred(), to_stored(never_ran, is_by_formula_));
    // That may have evicted all clients, this one last.
    if (clients_.empty())
      return run_once(id, run);
  }
  if (id.sequence() < caller.floor)
    return repeat(nullptr);
  if (auto known = caller.results.find(id.sequence());
      known != caller.results.end())
    return repeat(&known->second);
  return run_first(id.sequence(), run);
}

const stored_reply* retry_table::result_of(uint64_t client_id, uint64_t nonce,
                                           uint64_t sequence) const {
  auto found = by_id_.find(client_id);
  if (found == by_id_.end() || found->second->nonce != nonce)
    return nullptr;
  auto known = found->second->results.find(sequence);
  return known == found->second->results.end() ? nullptr : &known->second;
}

std::optional<pb::Reply> retry_table::recall(const pb::WriteId& id) const {
  const auto* result = result_of(id.client(), id.nonce(), id.sequence());
  return result == nullptr ? std::nullopt : std::optional{repeat(result)};
}

bool retry_table::is_first_run(uint64_t client_id, uint64_t nonce,
                               uint64_t sequence, uint64_t floor) {
  // A batch comes from one client.
  if (clients_.empty() || clients_.back().id != client_id) {
    auto found = by_id_.find(client_id);
    if (found == by_id_.end() || found->second->nonce != nonce)
      return false;
    clients_.splice(clients_.end(), clients_, found->second);
  }
  auto& caller = clients_.back();
  if (caller.nonce != nonce)
    return false;
  raise_floor(caller, floor);
  return sequence >= caller.floor
         && (caller.results.empty()
             || caller.results.rbegin()->first < sequence);
}

pb::Reply retry_table::run_first(uint64_t sequence,
                                 const std::function<pb::Reply()>& run) {
  auto reply = run();
  remember(sequence, to_stored(reply, is_by_formula_));
  reply.set_replicated(true);
  return reply;
}

void retry_table::store(client& of, uint64_t sequence, stored_reply result) {
  weight_ += weight_of(result);
  auto before = of.results.size();
  of.results.emplace_hint(of.results.end(), sequence, std::move(result));
  ALTHING_CHECK(of.results.size() > before);
}

void retry_table::raise_floor(client& of, uint64_t floor) {
  if (floor <= of.floor)
    return;
  of.floor = floor;
  auto end = of.results.lower_bound(floor);
  for (auto at = of.results.begin(); at != end; ++at)
    weight_ -= weight_of(at->second);
  of.results.erase(of.results.begin(), end);
}

void retry_table::evict() {
  while (clients_.size() > bounds_.clients || weight_ > bounds_.weight) {
    for (const auto& [sequence, result] : clients_.front().results)
      weight_ -= weight_of(result);
    by_id_.erase(clients_.front().id);
    clients_.pop_front();
  }
}

} // namespace althing::detail
