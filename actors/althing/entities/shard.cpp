#include "althing/entities/shard.hpp"

#include "althing/detail/check.hpp"
#include "althing/requests/entity_checks.hpp"

namespace althing::detail {

namespace {

/// Of the calls that wait for one entity. It leaves room for the others.
constexpr size_t max_inbox_weight = 16 * limits::mib;

} // namespace

shard::shard(shard_services& services, hosted_type& type, store_batcher& store,
             pb::ShardLease lease, uint64_t sequence, bool is_paused)
  : services_(services), type_(type), store_(store),
    gate_(std::move(lease), sequence, *this, type.stats->turn_latency),
    around_{*services.node.env, type.name, type.metrics, ids_}, records_(gate_),
    outbox_(std::make_shared<message_outbox>(
      gate_.lease(), services.registry, services.rpc, services.directory,
      static_cast<message_outbox::listener&>(*this))),
    is_paused_(is_paused) {
  ids_.origin = services.node.env->random_id();
  // The stored generation is enough, unless the store has gone back in time.
  ids_.generation
    = std::max(gate_.lease().token(),
               static_cast<uint64_t>(
                 std::max(services.node.env->wall_now(), wall_time{}).count()));
  ++type_.stats->shards;
}

shard::~shard() {
  for (auto& [id, entity] : activations_)
    services_.cache.remove(entity);
  services_.registry.cancel_timer(scan_timer_);
  store_.due_timers -= due_timers_;
  auto& stats = *type_.stats;
  --stats.shards;
  stats.active -= activations_.size();
  stats.queued -= queued_;
  stats.unsent -= unsent_;
  stats.overdue_timers -= due_timers_;
}

void shard::claim() {
  auto read = gate_.new_read();
  read.set_claims(true);
  auto& range = *read.add_ranges();
  range.set_from(row_key(row_kind::call));
  range.set_to(past_prefix(row_key(row_kind::outbox)));
  load(std::move(read), store_batcher::purpose::bookkeeping,
       [this](pb::ShardResult& loaded) { on_claimed(loaded); });
}

void shard::on_claimed(pb::ShardResult& loaded) {
  auto now = services_.node.now();
  for (auto& row : *loaded.mutable_rows()) {
    auto kind = kind_of_row(row.key());
    if (kind == row_kind::call || kind == row_kind::horizon)
      records_.load(row, now);
    else if (!is_paused_)
      load_message_row(row);
  }
  is_claimed_ = true;
  count_unsent();
  expire_records();
  note_due(1);
  for (auto& pending : std::exchange(early_, {}))
    advance(std::move(pending));
  schedule();
}

void shard::submit(pending_call call) {
  const auto& request = call.request;
  if (has_page(request)) {
    list(std::move(call));
    return;
  }
  if (request.has_rows()) {
    list_rows(std::move(call));
    return;
  }
  auto is_unparking = request.has_retry_parked() || request.has_drop_parked();
  // No entity has the empty id, so its inbox serves the shard itself.
  auto& entity = activate(
    is_unparking || request.has_import_row() ? std::string{} : request.id());
  if (entity.inbox_weight >= max_inbox_weight) {
    call.to.fail(
      reject::with(errc::overloaded, "too many calls wait for this entity"));
    return;
  }
  if (auto place
      = is_unparking ? parse_message_name(request.id()) : std::nullopt)
    call.slot = slot_for(row_key(row_kind::parked, place->id), entity);
  else if (request.call().has_idempotency_key())
    call.slot = slot_for(
      row_key(row_kind::result, request.id(), request.call().idempotency_key()),
      entity);
  entity.inbox_weight += call.to.weight();
  enqueue(entity, std::move(call));
}

activation& shard::activate(const std::string& id) {
  auto [at, is_new] = activations_.try_emplace(id);
  auto& entity = at->second;
  if (!is_new)
    return entity;
  entity.owner = this;
  entity.id = &at->first;
  services_.cache.add(entity, services_.node.now());
  ++type_.stats->activations;
  ++type_.stats->active;
  auto read = gate_.new_read();
  stored_entity::select(id, read);
  load(std::move(read), store_batcher::purpose::activation,
       [this, &entity](pb::ShardResult& loaded) {
         entity.stored = stored_entity::from(*entity.id, loaded);
         entity.is_loaded = true;
         services_.cache.touch(entity, services_.node.now());
         check_ready(entity);
       });
  return entity;
}

bool shard::evict(activation& entity) {
  if (!entity.is_loaded || !entity.inbox.empty()
      || !gate_.is_settled(entity.written_in))
    return false;
  services_.cache.remove(entity);
  --type_.stats->active;
  activations_.erase(activations_.find(*entity.id));
  return true;
}

void shard::enqueue(activation& entity, inbox_item item) {
  entity.inbox.push_back(std::move(item));
  ++queued_;
  ++type_.stats->queued;
  check_ready(entity);
}

void shard::check_ready(activation& entity) {
  if (entity.is_ready || !entity.is_loaded || entity.inbox.empty())
    return;
  const auto* call = std::get_if<pending_call>(&entity.inbox.front());
  if (call != nullptr && call->slot && !call->slot->is_loaded)
    return;
  entity.is_ready = true;
  ready_.push_back(&entity);
  schedule();
}

void shard::schedule() {
  if (!std::exchange(is_scheduled_, true))
    services_.runnable.push_back(weak_from_this());
}

// Entities take turns one by one, so that a busy one starves no other.
void shard::step(instant now) {
  auto can_run
    = [this] { return is_claimed_ && !ready_.empty() && !gate_.is_full(); };
  if (std::exchange(must_pump_, false))
    outbox_->pump();
  if (can_run()) {
    auto& entity = *ready_.front();
    ready_.pop_front();
    std::visit([&](auto& item) { run(entity, item, now); },
               entity.inbox.front());
    entity.inbox.pop_front();
    --queued_;
    --type_.stats->queued;
    services_.cache.touch(entity, now);
    entity.is_ready = false;
    check_ready(entity);
  }
  store_.enlist({shared_from_this(), &gate_});
  is_scheduled_ = false;
  if (can_run() || must_pump_)
    schedule();
}

void shard::load(pb::ShardRead read, store_batcher::purpose why,
                 store_batcher::load_handler then) {
  store_.load(std::shared_ptr<output_gate>{shared_from_this(), &gate_},
              std::move(read), why, std::move(then));
}

void shard::begin_step() {
  gate_.begin_step();
  schedule();
}

caller::timer shard::after(timespan delay, void (shard::*action)()) {
  return services_.registry.after(delay, [weak = weak_from_this(), action] {
    if (auto self = weak.lock())
      ((*self).*action)();
  });
}

void shard::run_handler(const hosted_type::entry& handler, turn& current) {
  services_.watch.begin(type_.name, handler.name());
  current.run(handler.handler, *type_.state, *handler.message);
  services_.watch.end();
}

void shard::admit(turn& finished, size_t record_bytes, int64_t credit,
                  instant now) {
  finished.finish();
  if (finished.weight + record_bytes > limits::turn_bytes)
    finished.reject(
      reject::too_large("what a turn changes", limits::turn_bytes));
  if (finished.result == turn::ending::done
      && !store_.quota().take(finished.growth - credit, now))
    finished.reject(reject::with(
      errc::no_space, "the entities' quota is used up; turns that do not grow "
                      "an entity still work"));
  auto& stats = *type_.stats;
  ++stats.turns;
  type_.turns.add();
  if (finished.result == turn::ending::refused)
    ++stats.refused_turns;
  else if (finished.result != turn::ending::done)
    ++stats.failed_turns;
}

void shard::apply(activation& entity, turn& finished) {
  const auto& id = *entity.id;
  auto& stored = entity.stored;
  auto timers_before = std::ssize(stored.timers);
  auto had_state = stored.state.has_value();
  if (finished.changes_state) {
    if (finished.state)
      gate_.put(row_key(row_kind::state, id), *finished.state);
    else
      gate_.erase(row_key(row_kind::state, id));
    stored.state = std::move(finished.state);
  }
  for (auto& [name, timer] : finished.timers) {
    if (timer) {
      gate_.put(row_key(row_kind::timer, id, name), timer->value,
                timer->due_us);
      stored.timers[name] = std::move(*timer);
    } else {
      gate_.erase(row_key(row_kind::timer, id, name));
      stored.timers.erase(name);
    }
  }
  stored.timer_weight = finished.timer_weight;
  gate_.count({.entities = (stored.state ? 1 : 0) - (had_state ? 1 : 0),
               .timers = std::ssize(stored.timers) - timers_before,
               .bytes = finished.growth});
  for (auto& message : finished.sent)
    post(std::move(message));
}

void shard::on_settled(uint64_t due_us) {
  note_due(due_us);
  if (gate_.is_ready() || !ready_.empty())
    schedule();
}

void shard::on_lost(pb::ShardResult::Outcome why) {
  services_.on_lost(*this, why);
}

} // namespace althing::detail
