#include "althing/entities/call_router.hpp"

#include "althing/requests/entity_checks.hpp"
#include "althing/requests/refusal.hpp"

namespace althing::detail {

pb::EntityRequest::Page* page_in(pb::EntityRequest& request) {
  if (request.has_list())
    return request.mutable_list();
  return request.has_parked() ? request.mutable_parked() : nullptr;
}

uint32_t shard_after(const pb::EntityRequest& listing,
                     const type_entry& entry) {
  if (listing.has_list())
    return entry.shard_of(listing.list().after());
  return parse_message_name(listing.parked().after())
    .value_or(message_place{})
    .shard;
}

uint32_t shard_for(const pb::EntityRequest& request, const type_entry& entry) {
  if (has_page(request))
    return (request.has_list() ? request.list() : request.parked()).shard();
  if (request.has_rows())
    return request.rows().shard();
  if (request.has_import_row())
    return request.import_row().shard();
  if (!request.has_retry_parked() && !request.has_drop_parked())
    return entry.shard_of(request.id());
  auto place = parse_message_name(request.id());
  return place ? place->shard : UINT32_MAX;
}

void call_router::submit(uint64_t id, pb::EntityRequest&& request,
                         instant deadline) {
  auto at = calls_.emplace_hint(calls_.end(), id,
                                pending{std::move(request), deadline});
  auto& call = at->second;
  if (call.request.has_call() && !call.request.call().has_caller()) {
    auto& caller = *call.request.mutable_call()->mutable_caller();
    caller.set_kind(pb::Caller::MEMBER);
    caller.set_name(node_.self.name());
  }
  call.is_own = has_effect(call.request) && !call.request.has_call_id();
  if (call.is_own)
    stamper_.open(*call.request.mutable_call_id(), id);
  attempt(at);
}

void call_router::attempt(place at) {
  auto& call = at->second;
  auto& request = call.request;
  ++call.attempts;
  const auto* entry = directory_.find(request.type());
  if (entry == nullptr) {
    resolve(at);
    return;
  }
  if (!entry->is_durable()) {
    give_up(at,
            reject::invalid_argument(
              "type", request.type() + " has sharded actors, not entities"));
    return;
  }
  if (auto* page = page_in(request); page != nullptr && !page->after().empty())
    page->set_shard(shard_after(request, *entry));
  call.shard = shard_for(request, *entry);
  if (call.shard >= entry->type.shard_count()) {
    give_up(at, reject::with(errc::not_found, request.id().empty()
                                                ? "there is no such shard"
                                                : "there is no such message"));
    return;
  }
  const auto* owner = entry->owner_of(call.shard);
  call.token = owner ? entry->shard(call.shard).token() : 0;
  if (node_.now() >= call.deadline) {
    give_up(at, reject::no_server_available(
                  request.type(),
                  entry->hosts.empty()
                    ? "no member offers the entity type " + request.type()
                    : "the entity's owner could not take the call in time"
                        + call.obstacle));
    return;
  }
  if (owner == nullptr) {
    postpone(at);
    return;
  }
  if (call.is_own)
    stamper_.refresh(*request.mutable_call_id());
  ++call.in_doubt;
  pb::Letter envelope;
  *envelope.mutable_entity() = request;
  rpc_.send(owner->address(), std::move(envelope), call.deadline,
            [this, id = at->first, number = call.attempts](pb::Receipt& x) {
              on_response(id, number, x);
            });
}

void call_router::resolve(place at) {
  at->second.is_resolving = true;
  resolver_.resolve(at->second.request.type(), at->second.deadline,
                    [this, id = at->first](const rejection& unknown) {
                      auto found = calls_.find(id);
                      if (found == calls_.end())
                        return;
                      found->second.is_resolving = false;
                      if (unknown)
                        give_up(found, *unknown);
                      else
                        attempt(found);
                    });
}

// A former owner may be paused and never answer, so its calls do not wait.
void call_router::on_directory() {
  for (auto next = calls_.begin(); next != calls_.end();) {
    auto at = next++;
    const auto& call = at->second;
    const auto* entry = directory_.find(call.request.type());
    if (!call.is_resolving
        && (entry == nullptr || call.shard >= entry->type.shard_count()
            || (entry->owner_of(call.shard) != nullptr
                && entry->shard(call.shard).token() != call.token)))
      attempt(at);
  }
}

void call_router::on_response(uint64_t id, uint32_t attempt,
                              pb::Receipt& response) {
  auto at = calls_.find(id);
  if (at == calls_.end())
    return;
  auto& call = at->second;
  auto is_latest = attempt == call.attempts;
  auto is_result
    = response.has_error() ? response.entity().decided() : !response.returned();
  if (is_result) {
    pb::Reply reply;
    reply.set_replicated(true);
    if (response.has_error())
      *reply.mutable_error() = std::move(*response.mutable_error());
    else
      *reply.mutable_entity() = std::move(*response.mutable_entity());
    finish(at, std::move(reply));
    return;
  }
  if (!is_unreachable(response.error()))
    --call.in_doubt;
  if (!is_latest)
    return;
  if (response.returned() && response.has_error())
    call.obstacle = ": " + response.error().message();
  if (response.returned() || is_unreachable(response.error()))
    postpone(at);
  else
    on_error(at, response);
}

void call_router::on_error(place at, pb::Receipt& response) {
  auto& call = at->second;
  auto horizon_us = response.entity().horizon_us();
  if (call.in_doubt > 0 && has_effect(call.request)) {
    postpone(at);
  } else if (horizon_us != 0 && call.is_own) {
    call_stamper::rejuvenate(*call.request.mutable_call_id(), horizon_us);
    attempt(at);
  } else {
    auto reply = refusal(std::move(*response.mutable_error()));
    if (horizon_us != 0)
      reply.mutable_entity()->set_horizon_us(horizon_us);
    finish(at, std::move(reply));
  }
}

// A new owner soon learns of its shard, so the first pauses are short.
void call_router::postpone(place at) {
  const auto& call = at->second;
  auto pause = 1ms * (1 << std::min(call.attempts, 6U));
  postponed_.emplace(std::min(node_.now() + pause, call.deadline),
                     std::pair{at->first, call.attempts});
}

instant call_router::run() {
  auto now = node_.now();
  while (!postponed_.empty() && postponed_.begin()->first <= now) {
    auto [id, attempts] = postponed_.extract(postponed_.begin()).mapped();
    if (auto at = calls_.find(id);
        at != calls_.end() && at->second.attempts == attempts)
      attempt(at);
  }
  return postponed_.empty() ? never : postponed_.begin()->first;
}

void call_router::give_up(place at, pb::Error reason) {
  if (at->second.in_doubt > 0)
    reason = has_effect(at->second.request)
               ? reject::with(errc::outcome_unknown,
                              "the call may or may not have taken effect"
                                + at->second.obstacle)
               : reject::with(errc::timeout);
  finish(at, refusal(std::move(reason)));
}

void call_router::finish(place at, pb::Reply&& reply) {
  if (at->second.is_own)
    stamper_.close(at->second.request.call_id());
  answer_(at->first, std::move(reply));
  calls_.erase(at);
}

} // namespace althing::detail
