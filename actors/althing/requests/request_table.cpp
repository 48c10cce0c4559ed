#include "althing/requests/request_table.hpp"

#include "althing/detail/names.hpp"
#include "althing/requests/validation.hpp"

#include <fmt/format.h>

namespace althing::detail {

namespace {

/// A sweep visits every request, so they are spaced out.
constexpr timespan min_sweep_interval = 5ms;

bool needs_leader(const pending_request& pending) {
  const auto& request = pending.request;
  auto to = route_of(request);
  return !request.stale() && to != request_route::local
         && to != request_route::router && to != request_route::health
         && (!request.no_forward() || pending.was_sent);
}

pb::CallId& call_id_in(pending_request& pending) {
  return *pending.request.mutable_entity()->mutable_call_id();
}

/// The sentence of `no_leader`, with what this node knows of the cause.
std::string why_no_leader(const node_context& node) {
  auto text = reject::with(errc::no_leader).message();
  auto view = node.stats->view.get();
  if (node.role == pb::VOTER && !view.condition().trouble().empty())
    text += "; this node " + view.condition().trouble();
  for (const auto& [address, reason] : node.stats->unusable.get())
    text += fmt::format("; {}: {}", address, reason);
  return text;
}

} // namespace

request_table::request_table(const node_context& node, outbox& out,
                             std::optional<timespan> patience)
  : node_(node), out_(out), patience_(patience), calls_(node) {
}

bool request_table::has_room(const link& caller,
                             const pb::Request& request) const {
  auto exceeds = [](const load& of, size_t sixteenths) {
    return of.requests >= max_requests / 16 * sixteenths
           || of.weight >= max_weight / 16 * sixteenths;
  };
  load all{pending_.size(), weight_};
  if (has_high_priority(request))
    return !exceeds(all, 32);
  if (!exceeds(all, 12) || node_.role == pb::CLIENT)
    return !exceeds(all, 16);
  // The last quarter is for those who ask little.
  auto own = loads_.find(caller.id);
  return !exceeds(all, 16) && (own == loads_.end() || !exceeds(own->second, 1));
}

void request_table::admit(const link_ptr& caller, pb::Request&& request,
                          cluster_level needed) {
  if (!has_room(*caller, request)) {
    out_.add(caller, request.id(), refusal(reject::with(errc::overloaded)));
    return;
  }
  // Chosen once, so that every attempt opens the same session.
  if (request.has_open_session() && request.open_session().salt().empty())
    request.mutable_open_session()->set_salt(new_salt(*node_.env));
  if (request.change_voters().remove()
      && request.change_voters().request() == 0)
    request.mutable_change_voters()->set_request(node_.env->random_id());
  auto& added = insert(caller, std::move(request), new_ticket(), node_.now());
  added.needed_level = needed;
  enqueue(added);
}

void request_table::adopt(const link_ptr& caller, pb::Request&& request,
                          ticket id, instant admitted_at, bool is_under_way) {
  auto& added = insert(caller, std::move(request), id, admitted_at);
  if (is_under_way)
    mark_sent(added);
  else
    enqueue(added);
}

pending_request& request_table::insert(const link_ptr& caller,
                                       pb::Request&& request, ticket id,
                                       instant admitted_at) {
  auto& pending = pending_.try_emplace(pending_.end(), id)->second;
  pending.caller = caller;
  pending.caller_id = request.id();
  pending.weight = request.ByteSizeLong();
  pending.admitted_at = admitted_at;
  pending.deadline = pending.admitted_at + timeout_of(request);
  pending.is_own_write = is_write(request) && !request.has_write_id()
                         && !request.has_register_client();
  pending.request = std::move(request);
  pending.request.set_id(id);
  if (pending.is_own_write)
    own_writes_.insert(own_writes_.end(), id);
  const auto& call = pending.request.entity();
  pending.is_own_call
    = pending.request.has_entity() && has_effect(call) && !call.has_call_id();
  if (pending.is_own_call)
    calls_.open(call_id_in(pending), id);
  weight_ += pending.weight;
  if (caller) {
    auto& own = loads_[caller->id];
    ++own.requests;
    own.weight += pending.weight;
  }
  sweep_at_ = std::min(sweep_at_, pending.deadline);
  return pending;
}

void request_table::enqueue(pending_request& pending) {
  pending.resend_at = never;
  // A call is delivered at most once, so it ends with the connection it took.
  if (pending.was_sent && is_sent_once(pending.request)) {
    sweep_at_ = pending.deadline = node_.now();
    return;
  }
  if (!std::exchange(pending.is_queued, true))
    (needs_leader(pending) ? queued_ : leaderless_).push_back(pending.id());
}

std::vector<pending_request*> request_table::take_due(bool has_leader) {
  auto tickets = std::exchange(leaderless_, {});
  if (has_leader) {
    tickets.insert(tickets.end(), queued_.begin(), queued_.end());
    queued_.clear();
  }
  std::vector<pending_request*> due;
  due.reserve(tickets.size());
  for (auto id : tickets) {
    auto* pending = find(id);
    if (pending == nullptr)
      continue;
    if (has_leader && !stamp(*pending)) {
      awaiting_identity_.push_back(id);
      continue;
    }
    pending->is_queued = false;
    due.push_back(pending);
  }
  if (!awaiting_identity_.empty() && !std::exchange(is_registering_, true)) {
    pb::Request request;
    request.mutable_register_client()->set_nonce(node_.env->random());
    enqueue(insert(nullptr, std::move(request), new_ticket(), node_.now()));
  }
  return due;
}

bool request_table::stamp(pending_request& pending) {
  if (pending.is_own_call)
    calls_.refresh(call_id_in(pending));
  if (!pending.is_own_write)
    return true;
  // A retry keeps its client id, even if this node has since taken another.
  if (!pending.request.has_write_id()) {
    if (!identity_)
      return false;
    *pending.request.mutable_write_id() = *identity_;
    pending.request.mutable_write_id()->set_sequence(pending.id());
    if (auto undone
        = acquires_in_doubt_.find(pending.request.withdraw().attempt());
        pending.request.has_withdraw() && undone != acquires_in_doubt_.end())
      pending.request.mutable_write_id()->set_barred(undone->second);
  }
  pending.request.mutable_write_id()->set_floor(*own_writes_.begin());
  return true;
}

void request_table::mark_sent(pending_request& pending) {
  if (!std::exchange(pending.was_sent, true) && is_sent_once(pending.request))
    ++calls_under_way_;
  pending.is_under_way = true;
  if (takes_effect_once(pending.request))
    ++pending.attempts_in_doubt;
  if (patience_) {
    pending.resend_at
      = node_.now() + *patience_ * std::max(pending.attempts_in_doubt, 1U);
    sweep_at_ = std::min(sweep_at_, pending.resend_at);
  }
}

void request_table::postpone(pending_request& pending) {
  pending.is_under_way = false;
  pending.resend_at = node_.now() + retry_delay;
  sweep_at_ = std::min(sweep_at_, pending.resend_at);
}

pending_request* request_table::find(ticket id) {
  auto found = pending_.find(id);
  return found == pending_.end() ? nullptr : &found->second;
}

void request_table::settle(ticket id, pb::Reply&& reply) {
  auto* pending = find(id);
  if (pending == nullptr)
    return;
  if (patience_ && reply.replicated() && !has_high_priority(pending->request)) {
    answered_ = id;
    answered_at_ = node_.now();
  }
  if (!reply.has_error() || reply.replicated()
      || is_sent_once(pending->request)) {
    answer(*pending, std::move(reply));
    return;
  }
  const auto& error = reply.error();
  if (code_of(error) != errc::outcome_unknown && pending->attempts_in_doubt > 0)
    --pending->attempts_in_doubt;
  auto was_misdirected
    = code_of(error) == errc::not_leader
      && (node_.role == pb::VOTER || !pending->request.no_forward());
  if (reply.unknown_client())
    on_unknown_client(*pending, std::move(reply));
  else if (reply.entity().horizon_us() != 0)
    on_forgotten_call(*pending, std::move(reply));
  else if (pending->attempts_in_doubt > 0 || was_misdirected
           || is_unreachable(error))
    postpone(*pending);
  else
    answer(*pending, std::move(reply));
}

void request_table::on_unknown_client(pending_request& pending,
                                      pb::Reply&& reply) {
  if (pending.is_own_write && identity_
      && identity_->client() == pending.request.write_id().client())
    identity_.reset();
  if (pending.attempts_in_doubt > 0) {
    *reply.mutable_error() = reject::with(errc::outcome_unknown);
  } else if (pending.is_own_write) {
    pending.request.clear_write_id();
    enqueue(pending);
    return;
  }
  answer(pending, std::move(reply));
}

void request_table::on_forgotten_call(pending_request& pending,
                                      pb::Reply&& reply) {
  if (pending.attempts_in_doubt > 0) {
    reply = refusal(reject::with(errc::outcome_unknown));
  } else if (pending.is_own_call) {
    call_stamper::rejuvenate(call_id_in(pending), reply.entity().horizon_us());
    enqueue(pending);
    return;
  }
  answer(pending, std::move(reply));
}

void request_table::answer(pending_request& pending, pb::Reply&& reply) {
  const auto& request = pending.request;
  // It may be another node's mistake, or the stored result of another write
  // that had the same id.
  if (!reply.has_error() && !operation_of(request).reply_fits(request, reply))
    *reply.mutable_error()
      = reject::with(is_write(request) ? errc::outcome_unknown : errc::timeout,
                     "the answer that came does not fit the request");
  if (request.has_withdraw() && reply.replicated())
    acquires_in_doubt_.erase(request.withdraw().attempt());
  else if (request.has_acquire() && pending.is_own_write
           && !request.has_idempotency()
           && code_of(reply.error()) == errc::outcome_unknown)
    acquires_in_doubt_[request.acquire().attempt()] = pending.id();
  if (pending.caller) {
    // A client has no metrics.
    if (auto& stats = *node_.stats; node_.role != pb::CLIENT)
      (is_write(request) ? stats.write_latency : stats.read_latency)
        .add(node_.now() - pending.admitted_at);
    auto own = loads_.find(pending.caller->id);
    own->second.weight -= pending.weight;
    if (--own->second.requests == 0)
      loads_.erase(own);
    out_.add(pending.caller, pending.caller_id, std::move(reply));
  } else {
    on_registered(pending, reply);
  }
  auto id = pending.id();
  if (pending.is_own_write)
    own_writes_.erase(id);
  if (pending.is_own_call)
    calls_.close(request.entity().call_id());
  if (pending.was_sent && is_sent_once(request))
    --calls_under_way_;
  weight_ -= pending.weight;
  pending_.erase(id);
}

void request_table::on_registered(const pending_request& pending,
                                  const pb::Reply& reply) {
  is_registering_ = false;
  if (!reply.has_error()) {
    identity_.emplace();
    identity_->set_client(reply.client());
    identity_->set_nonce(pending.request.register_client().nonce());
  }
  for (auto id : std::exchange(awaiting_identity_, {})) {
    if (auto* waiting = find(id)) {
      waiting->is_queued = false;
      if (identity_)
        enqueue(*waiting);
      else if (code_of(reply.error()) == errc::no_space)
        answer(*waiting, refusal(reply.error()));
      else
        postpone(*waiting);
    }
  }
}

void request_table::resend_all() {
  for (auto& [id, pending] : pending_)
    enqueue(pending);
  // Writes keep their order wherever that is possible.
  std::sort(queued_.begin(), queued_.end());
}

void request_table::tick(bool has_leader) {
  auto now = node_.now();
  if (now < sweep_at_)
    return;
  sweep_at_ = never;
  for (auto at = pending_.begin(); at != pending_.end();) {
    auto& pending = (at++)->second;
    if (now >= pending.deadline) {
      give_up(pending, has_leader);
      continue;
    }
    if (now >= pending.resend_at && is_in_line(pending, now))
      pending.resend_at = answered_at_ + *patience_;
    else if (now >= pending.resend_at)
      enqueue(pending);
    sweep_at_ = std::min({sweep_at_, pending.deadline, pending.resend_at});
  }
  sweep_at_ = std::max(sweep_at_, now + min_sweep_interval);
  for (auto* tickets : {&leaderless_, &queued_, &awaiting_identity_})
    std::erase_if(*tickets, [this](ticket id) { return find(id) == nullptr; });
}

/// Earlier writes are still being answered, so this write is only queued behind
/// them and not lost. Sending it again would add to that queue.
bool request_table::is_in_line(const pending_request& pending,
                               instant now) const {
  return patience_ && pending.is_under_way && pending.attempts_in_doubt > 0
         && !has_high_priority(pending.request) && answered_ != 0
         && answered_ < pending.id() && now < answered_at_ + *patience_;
}

void request_table::give_up(pending_request& pending, bool has_leader) {
  auto code = errc::no_leader;
  if (pending.attempts_in_doubt > 0
      || (pending.was_sent && pending.request.has_change_voters()))
    code = errc::outcome_unknown;
  else if (!takes_effect_once(pending.request) && pending.was_sent
           && (has_leader || is_sent_once(pending.request)))
    code = errc::timeout;
  std::string sentence;
  if (code == errc::no_leader)
    sentence = why_no_leader(node_);
  else if (code == errc::timeout && is_sent_once(pending.request))
    sentence = "no answer came in time; the call may have run";
  answer(pending, refusal(reject::with(code, sentence)));
}

void request_table::fail_all() {
  while (!pending_.empty())
    give_up(pending_.begin()->second, false);
}

} // namespace althing::detail
