#include "althing/entities/entity_host.hpp"

#include "althing/entities/call_router.hpp"
#include "althing/requests/entity_checks.hpp"

#include <fmt/format.h>

namespace althing::detail {

namespace {

/// For each store.
constexpr size_t max_backlog = 96 * limits::mib;
/// Each may come to 4 MiB. They are counted apart, so as not to crowd out
/// calls.
constexpr size_t max_listings = 16;

/// What an envelope weighs beyond its bytes.
constexpr size_t envelope_overhead = limits::kib;

/// Then the actor's other messages get their turn.
constexpr size_t turns_per_run = 2'048;
constexpr timespan time_per_run = 5ms;

bool is_listing(const pb::EntityRequest& request) {
  return has_page(request) || request.has_rows();
}

size_t weight_of_envelope(const pb::Letter& envelope) {
  const auto& request = envelope.entity();
  return envelope_overhead
         + (request.has_call() ? request.call().body().size()
                               : envelope.ByteSizeLong());
}

bool waits_while_paused(const pb::Letter& envelope) {
  const auto& request = envelope.entity();
  return envelope.has_delivery() || request.has_call()
         || request.has_retry_parked() || request.has_drop_parked();
}

std::string paused_text(const std::string& type) {
  return fmt::format("{0} is paused, until `althing entity resume {0}`", type);
}

} // namespace

entity_host::entity_host(const node_context& node, caller& registry,
                         rpc_client& rpc, const shard_directory& directory,
                         const member_lease& lease, ledger& counts,
                         turn_watch& watch, database_list databases)
  : lease_(lease),
    counts_(counts), services_{node,
                               registry,
                               rpc,
                               directory,
                               watch,
                               activation_cache{node.entity_cache_bytes}},
    stores_(node, registry, directory, std::move(databases),
            [this] { on_stores(); }) {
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
  on_cluster(cluster_);
  on_directory();
}

// A member without entity types connects to no database.
void entity_host::on_cluster(cluster_id cluster) {
  cluster_ = cluster;
  if (!types_.empty())
    stores_.use_for(cluster);
}

void entity_host::on_answer(size_t database, database::answer& given) {
  stores_.on_answer(database, given);
}

void entity_host::on_directory() {
  if (types_.empty())
    return;
  stores_.on_directory();
  on_stores();
  for (auto& [name, held] : types_)
    for (auto& [index, own] : held.shards)
      if (own.running)
        own.running->on_directory();
}

void entity_host::on_stores() {
  std::map<std::string, store_access> access;
  for (auto& [name, held] : types_) {
    const auto* entry = services_.directory.find(name);
    follow(held, entry && entry->is_durable() ? entry : nullptr);
    if (auto own = stores_.access_to(name, entry ? &entry->type : nullptr);
        own != store_access{})
      access[name] = std::move(own);
  }
  has_new_access_ |= std::exchange(access_, access) != access;
  publish_problems();
}

std::optional<std::map<std::string, store_access>> entity_host::take_access() {
  if (!std::exchange(has_new_access_, false))
    return std::nullopt;
  return access_;
}

void entity_host::publish_problems() {
  std::set<std::string> problems;
  stores_.add_problems(problems);
  for (const auto& [name, held] : types_) {
    const auto* entry = services_.directory.find(name);
    if (entry != nullptr)
      stores_.add_problems(entry->type, problems);
    if (entry != nullptr && entry->type.paused())
      problems.insert(paused_text(name));
  }
  services_.node.stats->entity_problems.set(std::move(problems));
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
      continue;
    }
    auto& own = held.shards[index];
    if (own.token != assigned.token()) {
      own = {assigned.token()};
      ++held.handlers->stats->moves;
    }
    if (!own.running && !own.is_fenced)
      start(held, *entry, index);
  }
}

void entity_host::start(held_type& held, const type_entry& entry,
                        uint32_t index) {
  auto* lane = stores_.find(entry.type, index).usable;
  if (lane == nullptr)
    return;
  auto& own = held.shards.at(index);
  own.running = std::make_shared<shard>(services_, *held.handlers,
                                        lane->batcher, lease_of(entry, index),
                                        own.sequence, entry.type.paused());
  own.running->claim();
}

// Unless it is fenced, the shard starts over from what the store has, and its
// callers try again. After NO_SPACE, only the turns that do not fit are then
// refused.
void entity_host::on_lost(const shard& lost, pb::ShardResult::Outcome why) {
  auto index = lost.lease().shard();
  const auto& entry = *services_.directory.find(lost.lease().type());
  auto& held = types_.at(entry.type.name());
  auto& own = held.shards.at(index);
  // A commit may be under way, and the next claim must shut it out.
  own.sequence
    = lost.sequence() + (why == pb::ShardResult::UNAVAILABLE ? 1 : 0);
  own.is_fenced
    = why != pb::ShardResult::NO_SPACE && why != pb::ShardResult::UNAVAILABLE;
  own.running = nullptr;
  if (why == pb::ShardResult::NO_SPACE)
    start(held, entry, index);
}

shard* entity_host::find(const type_entry& entry, uint32_t index) {
  auto held = types_.find(entry.type.name());
  if (held == types_.end())
    return nullptr;
  auto found = held->second.shards.find(index);
  return found == held->second.shards.end() ? nullptr
                                            : found->second.running.get();
}

void entity_host::on_envelope(const link_ptr& from, pb::Letter& envelope,
                              instant deadline) {
  if (envelope.has_delivery())
    on_delivery(from, envelope);
  else
    on_request(from, envelope, deadline);
}

responder entity_host::responder_for(const link_ptr& from,
                                     const pb::Letter& envelope) {
  return {services_.rpc, from, envelope.id(), own_backlog_, envelope_overhead};
}

entity_host::admission entity_host::admit(const link_ptr& from,
                                          const pb::Letter& envelope,
                                          const type_entry& entry,
                                          uint32_t index) {
  auto [lane, obstacle] = stores_.find(entry.type, index);
  if (entry.type.paused() && waits_while_paused(envelope))
    obstacle = paused_text(entry.type.name());
  auto lists = is_listing(envelope.entity());
  if (obstacle.empty() && lists && lane->listings >= max_listings)
    obstacle = "too many listings are under way";
  if (!obstacle.empty()) {
    auto to = responder_for(from, envelope);
    to.put_off(obstacle);
    return {nullptr, std::move(to)};
  }
  if (lists)
    return {find(entry, index),
            {services_.rpc, from, envelope.id(), lane->listings, 1}};
  responder to{services_.rpc, from, envelope.id(), lane->backlog,
               weight_of_envelope(envelope)};
  if (lane->backlog <= max_backlog)
    return {find(entry, index), std::move(to)};
  to.fail(reject::with(errc::overloaded, "the entities of "
                                           + services_.node.self.name()
                                           + " are too far behind"));
  return {nullptr, std::move(to)};
}

void entity_host::on_request(const link_ptr& from, pb::Letter& envelope,
                             instant deadline) {
  auto& request = *envelope.mutable_entity();
  if (auto refused = check_entity_request(request)) {
    responder_for(from, envelope).fail(std::move(*refused));
    return;
  }
  const auto* entry = services_.directory.find(request.type());
  if (entry == nullptr || entry->revision.value < request.revision()
      || own_backlog_ > max_backlog) {
    // Dropping the duty returns the envelope.
    responder_for(from, envelope);
  } else if (request.has_adopt()) {
    stores_.adopt(responder_for(from, envelope));
  } else if (request.has_count()) {
    stores_.count(entry->type, responder_for(from, envelope));
  } else if (auto [owner, to]
             = admit(from, envelope, *entry, shard_for(request, *entry));
             owner != nullptr) {
    owner->submit(pending_call{std::move(request), std::move(to),
                               services_.node.now(), deadline});
  }
}

void entity_host::on_delivery(const link_ptr& from, pb::Letter& envelope) {
  const auto& directory = services_.directory;
  auto& delivery = *envelope.mutable_delivery();
  const auto* entry = directory.find(delivery.to().type());
  if (entry == nullptr || directory.find(delivery.from().type()) == nullptr
      || delivery.to().shard() >= entry->type.shard_count()) {
    responder_for(from, envelope);
    return;
  }
  auto [owner, to] = admit(from, envelope, *entry, delivery.to().shard());
  if (owner == nullptr)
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
  stores_.flush(!cache.is_overfull());
  return trim_at;
}

void entity_host::stop() {
  types_.clear();
  // Its loads hold listings, which must answer while they still can.
  stores_.stop();
}

} // namespace althing::detail
