#include "althing/sharding/sharded_host.hpp"

#include "althing/coordination/kept_session.hpp"
#include "althing/mail/pending_send.hpp"
#include "althing/requests/entity_checks.hpp"

namespace althing::detail {

namespace {

constexpr size_t max_sharded_backlog = 256 * limits::mib;
constexpr timespan delivery_sweep_interval = 1s;

} // namespace

const pb::EntityType::Shard*
sharded_host::own_shard(const pb::ShardLease& lease) const {
  const auto* entry = directory_.find(lease.type());
  if (entry == nullptr)
    return nullptr;
  const auto& assigned = entry->shard(lease.shard());
  return assigned.token() == lease.token() && lease_.session.id
             && session_id{assigned.owner()} == lease_.session.id
           ? &assigned
           : nullptr;
}

void sharded_host::on_change() {
  may_act_ = lease_.may_act(*node_.env);
  must_release_ = true;
  // Half of the margin between suspension and expiry.
  auto short_grace = std::min(node_.stop_grace, node_.member_ttl / 10);
  for (auto& [actor, each] : actors_) {
    const auto* assigned = own_shard(each.lease);
    if (assigned == nullptr || !may_act_)
      stop_actor(actor, each, short_grace);
    else if (assigned->successor() != 0 || is_winding_down_)
      stop_actor(actor, each, node_.stop_grace);
  }
}

void sharded_host::wind_down() {
  is_winding_down_ = true;
  on_change();
}

void sharded_host::on_envelope(const link_ptr& from, pb::Letter& envelope,
                               instant deadline) {
  auto& send = *envelope.mutable_send();
  responder to{rpc_, from, envelope.id(), backlog_, weight_of(send.payload())};
  if (auto refused = check_send_to_shard(send))
    to.fail(std::move(*refused));
  else if (backlog_ > max_sharded_backlog)
    to.fail(reject::with(errc::overloaded, "the actors of " + node_.self.name()
                                             + " are too far behind"));
  else
    arrived_.push_back(
      {std::move(send), envelope.actor(), deadline, std::move(to)});
}

void sharded_host::dispatch(pending_envelope envelope) {
  const auto& send = envelope.send;
  const auto* entry = directory_.find(send.type());
  if (entry == nullptr || !idle_times_.contains(send.type()) || is_winding_down_
      || node_.now() >= envelope.deadline)
    return;
  auto lease = lease_of(*entry, entry->shard_of(send.id()));
  lease.set_token(envelope.token);
  const auto* assigned = own_shard(lease);
  if (assigned == nullptr || assigned->successor() != 0)
    return;
  actor_name name{send.type(), send.id()};
  if (auto known = by_name_.find(name); known != by_name_.end()) {
    auto& target = actors_.at(known->second);
    if (target.kill_at == never)
      deliver(known->second, envelope);
    else
      target.held.push_back(std::move(envelope));
    return;
  }
  if (actors_.size() >= limits::sharded_actors) {
    envelope.to.fail(reject::with(
      errc::overloaded, node_.self.name() + " runs too many sharded actors"));
    return;
  }
  auto started = runner_.start(
    entry->type, send.id(),
    fence{shard_lock(send.type(), lease.shard()), revision{lease.token()}});
  if (const auto* failure = std::get_if<std::string>(&started)) {
    envelope.to.fail(
      reject::with(errc::node_failed, as_printable(*failure, limits::kib)));
    return;
  }
  auto actor = std::get<uint64_t>(started);
  ++populations_[{lease.type(), lease.shard()}];
  by_name_[name] = actor;
  agenda_.emplace(node_.now() + idle_times_.at(send.type()), actor);
  actors_[actor] = {std::move(name), std::move(lease), node_.now()};
  deliver(actor, envelope);
}

void sharded_host::deliver(uint64_t actor, pending_envelope& envelope) {
  if (auto refused = runner_.deliver(actor, ++last_delivery_,
                                     *envelope.send.mutable_payload())) {
    envelope.to.fail(std::move(*refused));
    return;
  }
  ++actors_.at(actor).unanswered;
  deliveries_.emplace_hint(
    deliveries_.end(), last_delivery_,
    delivery{actor, envelope.deadline, std::move(envelope.to)});
  sweep_at_ = std::min(sweep_at_, node_.now() + delivery_sweep_interval);
}

void sharded_host::on_answer(uint64_t number, pb::Receipt&& response) {
  auto answered = deliveries_.extract(number);
  if (!answered)
    return;
  auto& target = actors_.at(answered.mapped().actor);
  --target.unanswered;
  target.used_at = node_.now();
  answered.mapped().to.answer(std::move(response));
}

// These have been delivered, so they must not come back as returned.
void sharded_host::end_deliveries(
  const std::function<bool(const delivery&)>& is_over) {
  for (auto next = deliveries_.begin(); next != deliveries_.end();)
    if (auto at = next++; is_over(at->second))
      on_answer(at->first,
                response_with(reject::with(
                  errc::timeout,
                  "the actor has given no answer; the call may have run")));
}

void sharded_host::on_down(uint64_t actor) {
  if (actors_.at(actor).unanswered > 0)
    end_deliveries([actor](const delivery& x) { return x.actor == actor; });
  auto ended = std::move(actors_.extract(actor).mapped());
  by_name_.erase(ended.name);
  auto shard = populations_.find({ended.lease.type(), ended.lease.shard()});
  if (--shard->second == 0) {
    populations_.erase(shard);
    must_release_ = true;
  }
  for (; !ended.held.empty(); ended.held.pop_back())
    arrived_.push_front(std::move(ended.held.back()));
}

void sharded_host::stop_actor(uint64_t actor, hosted_actor& target,
                              timespan grace) {
  if (target.kill_at == never)
    runner_.ask_to_stop(actor);
  if (auto due = node_.now() + grace; due < target.kill_at)
    agenda_.emplace(target.kill_at = due, actor);
}

void sharded_host::tend(uint64_t actor) {
  auto found = actors_.find(actor);
  if (found == actors_.end())
    return;
  auto& target = found->second;
  auto now = node_.now();
  auto idle_at = (target.unanswered > 0 ? now : target.used_at)
                 + idle_times_.at(target.name.first);
  if (now >= target.kill_at)
    runner_.kill(actor);
  else if (now >= idle_at)
    stop_actor(actor, target, node_.stop_grace);
  else if (target.kill_at == never)
    agenda_.emplace(idle_at, actor);
}

void sharded_host::release_shards() {
  pb::Request request;
  for (const auto& [name, entry] : directory_.types())
    for (uint32_t index = 0;
         !entry.is_durable() && index < entry.type.shard_count(); ++index)
      if (auto lease = lease_of(entry, index);
          entry.shard(index).successor() != 0 && own_shard(lease) != nullptr
          && !populations_.contains({lease.type(), index}))
        *request.mutable_release_shards()->add_shards() = std::move(lease);
  is_releasing_ = request.has_release_shards();
  if (is_releasing_)
    registry_.call(std::move(request), [this](const pb::Reply& reply) {
      auto has_failed = reply.has_error();
      registry_.after(has_failed ? task_retry_delay : 0ms, [this, has_failed] {
        is_releasing_ = false;
        must_release_ = must_release_ || has_failed;
      });
    });
}

instant sharded_host::run() {
  if (idle_times_.empty() && arrived_.empty())
    return never;
  if (may_act_ != lease_.may_act(*node_.env))
    on_change();
  auto now = node_.now();
  for (; !arrived_.empty(); arrived_.pop_front()) {
    auto& first = arrived_.front();
    auto must_wait = directory_.revision().value < first.token
                     || (!may_act_ && lease_.session.id);
    if (must_wait && now < first.deadline)
      break;
    dispatch(std::move(first));
  }
  while (!agenda_.empty() && agenda_.begin()->first <= now)
    tend(agenda_.extract(agenda_.begin()).mapped());
  if (now >= sweep_at_) {
    end_deliveries([now](const delivery& x) { return now >= x.deadline; });
    sweep_at_ = deliveries_.empty() ? never : now + delivery_sweep_interval;
  }
  if (!is_releasing_ && std::exchange(must_release_, false))
    release_shards();
  auto next
    = std::min({sweep_at_, agenda_.empty() ? never : agenda_.begin()->first,
                arrived_.empty() ? never : arrived_.front().deadline});
  if (may_act_ && has_actors())
    next = std::min(next,
                    now
                      + std::min(boot_poll_interval,
                                 lease_.valid_until - node_.env->boot_time()));
  return next;
}

void sharded_host::stop() {
  end_deliveries([](const delivery&) { return true; });
  for (const auto& [actor, each] : std::exchange(actors_, {}))
    runner_.kill(actor);
  arrived_.clear();
}

} // namespace althing::detail
