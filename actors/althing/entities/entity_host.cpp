#include "althing/entities/entity_host.hpp"

#include "althing/entities/call_router.hpp"
#include "althing/requests/entity_checks.hpp"

namespace althing::detail {

namespace {

constexpr size_t max_backlog = 96 * limits::mib;

/// What an envelope weighs beyond its bytes, and what a listing may come to.
constexpr size_t envelope_overhead = limits::kib;
constexpr size_t listing_weight = 4 * limits::mib;

/// Then the actor's other messages get their turn.
constexpr size_t turns_per_run = 2'048;
constexpr timespan time_per_run = 5ms;

} // namespace

entity_host::entity_host(const node_context& node, caller& registry,
                         rpc_client& rpc, const shard_directory& directory,
                         const member_lease& lease, ledger& counts,
                         turn_watch& watch)
  : lease_(lease),
    counts_(counts), services_{node,
                               registry,
                               rpc,
                               directory,
                               watch,
                               activation_cache{node.entity_cache_bytes}},
    journal_(node, registry), store_(std::in_place, *node.env, journal_) {
  services_.on_lost = [this](shard& lost, auto why) { on_lost(lost, why); };
}

void entity_host::add(std::shared_ptr<hosted_type> type) {
  auto& published = services_.node.stats->entities;
  auto stats = published.get();
  stats[type->name] = type->stats;
  published.set(std::move(stats));
  // One of this name has been refused, and so has no shards.
  auto& held = types_[type->name];
  if (held.handlers)
    follow(held, nullptr);
  held.handlers = std::move(type);
  on_directory();
}

void entity_host::on_directory() {
  for (auto& [name, held] : types_) {
    const auto* entry = services_.directory.find(name);
    follow(held, entry && entry->is_durable() ? entry : nullptr);
  }
}

void entity_host::follow(held_type& held, const type_entry* entry) {
  if (auto id = entry ? entry->type.id() : 0; id != held.id) {
    held.shards.clear();
    if (std::exchange(held.id, id) != 0)
      counts_.close(held.handlers->metrics);
    held.handlers->metrics
      = id ? counts_.for_job(job_id{id}, held.handlers->name) : recorder{};
    held.handlers->turns = held.handlers->metrics.counter(turns_metric);
  }
  for (uint32_t index = 0; entry && index < entry->type.shard_count();
       ++index) {
    const auto& assigned = entry->shard(index);
    if (!lease_.session.id || assigned.owner() != lease_.session.id.value) {
      held.shards.erase(index);
    } else if (auto& own = held.shards[index]; own.token != assigned.token()) {
      own = {assigned.token(), start(held, lease_of(*entry, index), 0)};
      ++held.handlers->stats->moves;
    } else if (own.running) {
      own.running->on_directory();
    }
  }
}

std::shared_ptr<shard> entity_host::start(held_type& held, pb::ShardLease lease,
                                          uint64_t sequence) {
  auto started = std::make_shared<shard>(services_, *held.handlers, *store_,
                                         std::move(lease), sequence);
  started->claim();
  return started;
}

// After NO_SPACE the shard starts over from what the store has. Its callers try
// again, and then only the turns that do not fit are refused.
void entity_host::on_lost(const shard& lost, pb::ShardResult::Outcome why) {
  for (auto& [name, held] : types_)
    if (held.id == lost.lease().type())
      held.shards.at(lost.lease().shard()).running
        = why == pb::ShardResult::NO_SPACE
            ? start(held, lost.lease(), lost.sequence())
            : nullptr;
}

shard* entity_host::find(const type_entry* entry, uint32_t index) {
  auto held = entry ? types_.find(entry->type.name()) : types_.end();
  if (held == types_.end())
    return nullptr;
  auto found = held->second.shards.find(index);
  return found == held->second.shards.end() ? nullptr
                                            : found->second.running.get();
}

void entity_host::on_envelope(const link_ptr& from, pb::Letter& envelope,
                              instant deadline) {
  const auto& request = envelope.entity();
  auto is_listing = request.has_list() || request.has_parked();
  auto bytes = request.has_call() ? request.call().body().size()
                                  : envelope.ByteSizeLong();
  responder to{services_.rpc, from, envelope.id(), backlog_,
               is_listing ? listing_weight : bytes + envelope_overhead};
  if (backlog_ > max_backlog)
    to.fail(reject::with(errc::overloaded, "the entities of "
                                             + services_.node.self.name()
                                             + " are too far behind"));
  else if (envelope.has_delivery())
    on_delivery(*envelope.mutable_delivery(), std::move(to));
  else
    on_request(*envelope.mutable_entity(), std::move(to), deadline);
}

void entity_host::on_request(pb::EntityRequest& request, responder to,
                             instant deadline) {
  if (auto refused = check_entity_request(request)) {
    to.fail(std::move(*refused));
    return;
  }
  const auto* entry = services_.directory.find(request.type());
  if (auto* owner = entry ? find(entry, shard_for(request, *entry)) : nullptr)
    owner->submit(pending_call{std::move(request), std::move(to),
                               services_.node.now(), deadline});
}

void entity_host::on_delivery(pb::EntityDelivery& delivery, responder to) {
  const auto& directory = services_.directory;
  const auto* entry = directory.find(delivery.to().type());
  auto* owner = find(entry, delivery.to().shard());
  if (owner == nullptr || directory.find(delivery.from().type()) == nullptr)
    return;
  for (const auto& message : delivery.messages()) {
    if (check_entity_id(message.to_id())
        || entry->shard_of(message.to_id()) != delivery.to().shard()) {
      to.fail(reject::invalid_argument("id", "is of another shard"));
      return;
    }
  }
  owner->submit(std::make_unique<pending_delivery>(
    pending_delivery{std::move(delivery), std::move(to)}));
}

instant entity_host::run() {
  if (types_.empty())
    return never;
  const auto& node = services_.node;
  auto& runnable = services_.runnable;
  auto now = node.now();
  auto stop_at = now + time_per_run;
  for (auto left = turns_per_run;
       left > 0 && !runnable.empty() && now < stop_at;
       --left, now = node.now()) {
    auto next = runnable.front().lock();
    runnable.pop_front();
    if (next)
      next->step(now);
  }
  auto& cache = services_.cache;
  auto trim_at
    = cache.trim(now, [](activation& x) { return x.owner->evict(x); });
  node.stats->entity_cache_bytes = cache.weight();
  store_->flush(!cache.is_overfull());
  return trim_at;
}

void entity_host::stop() {
  // Its loads hold listings, which must answer while they still can.
  types_.clear();
  store_.reset();
}

} // namespace althing::detail
