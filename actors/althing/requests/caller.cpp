#include "althing/requests/caller.hpp"

#include "althing/detail/rejections.hpp"
#include "althing/requests/operations.hpp"
#include "althing/requests/refusal.hpp"

namespace althing::detail {

namespace {

/// Whether the request has reached the registry is not known here.
errc error_if_unanswered(const pb::Request& request) {
  if (takes_effect_once(request) || route_of(request) == request_route::leader)
    return errc::outcome_unknown;
  return is_sent_once(request) ? errc::timeout : errc::no_leader;
}

} // namespace

caller::caller(environment& env, std::function<void(pb::Frame)> send,
               std::function<void()> wake)
  : env_(env), send_(std::move(send)), wake_(std::move(wake)) {
}

void caller::call(pb::Request request, reply_handler on_reply) {
  request.set_id(new_id());
  if (is_closed_) {
    auto reply
      = refusal(reject::with(errc::no_leader, "this node is stopping"));
    reply.set_id(request.id());
    on_reply(reply);
    return;
  }
  calls_.emplace_hint(
    calls_.end(), last_id_,
    open_call{std::move(on_reply), error_if_unanswered(request)});
  *draft().add_requests() = std::move(request);
}

uint64_t caller::watch(pb::Request request, reply_handler on_start,
                       batch_handler on_batch) {
  return start_watch(std::move(request), std::move(on_start),
                     std::move(on_batch));
}

uint64_t caller::watch_shared(pb::Request request, reply_handler on_start,
                              shared_batch_handler on_batch) {
  return start_watch(std::move(request), std::move(on_start),
                     std::move(on_batch));
}

uint64_t caller::start_watch(pb::Request request, reply_handler on_start,
                             watcher on_batch) {
  auto id = last_id_ + 1;
  watches_.emplace(id, std::move(on_batch));
  call(std::move(request),
       [this, on_start = std::move(on_start)](pb::Reply& reply) {
         if (reply.has_error())
           watches_.erase(reply.id());
         else if (!watches_.contains(reply.id()))
           cancel(reply.id());
         on_start(reply);
       });
  return id;
}

void caller::acknowledge(uint64_t watch) {
  draft().add_acknowledged_watches(watch);
}

void caller::cancel(uint64_t watch) {
  watches_.erase(watch);
  draft().add_cancelled_watches(watch);
}

pb::Requests& caller::draft() {
  if (!draft_.has_requests() && !is_closed_)
    wake_();
  return *draft_.mutable_requests();
}

caller::timer caller::after(timespan delay, std::function<void()> action) {
  timer added{env_.now() + delay, new_id()};
  if (is_closed_)
    return added;
  timers_.emplace(added, std::move(action));
  if (timers_.begin()->first == added)
    wake_();
  return added;
}

bool caller::cancel_timer(timer which) {
  return timers_.erase(which) > 0;
}

instant caller::run() {
  for (auto now = env_.now();
       !timers_.empty() && timers_.begin()->first.first <= now;)
    timers_.extract(timers_.begin()).mapped()();
  return flush();
}

void caller::close() {
  flush();
  is_closed_ = true;
  while (!timers_.empty())
    timers_.extract(timers_.begin()).mapped()();
}

instant caller::flush() {
  if (draft_.has_requests())
    send_(std::exchange(draft_, {}));
  return timers_.empty() ? never : timers_.begin()->first.first;
}

void caller::receive(pb::Replies& replies) {
  for (auto& reply : *replies.mutable_replies())
    receive(reply);
  for (auto& batch : *replies.mutable_watches())
    receive(batch);
}

void caller::receive(pb::Reply& reply) {
  if (auto call = calls_.extract(reply.id()))
    call.mapped().on_reply(reply);
}

void caller::receive(pb::WatchBatch& batch) {
  auto ids = std::move(*batch.mutable_also_for());
  ids.Add(batch.id());
  batch.clear_also_for();
  auto shared = std::make_shared<pb::WatchBatch>(std::move(batch));
  for (auto id : ids) {
    auto found = watches_.find(id);
    if (found == watches_.end())
      continue;
    // A copy, since the handler may cancel its own watch.
    auto on_batch = found->second;
    if (shared->has_error())
      watches_.erase(found);
    if (auto* reader = std::get_if<shared_batch_handler>(&on_batch)) {
      (*reader)(shared);
      continue;
    }
    pb::WatchBatch own;
    if (ids.size() == 1)
      own = std::move(*shared);
    else
      own = *shared;
    own.set_id(id);
    std::get<batch_handler>(on_batch)(own);
  }
}

void caller::fail_all() {
  auto stopped
    = [](errc code) { return reject::with(code, "this node has stopped"); };
  pb::Replies replies;
  for (const auto& [id, call] : calls_) {
    auto& reply = *replies.add_replies() = refusal(stopped(call.if_unanswered));
    reply.set_id(id);
  }
  for (const auto& [id, handler] : watches_) {
    auto& batch = *replies.add_watches();
    batch.set_id(id);
    *batch.mutable_error() = stopped(errc::no_leader);
  }
  receive(replies);
}

} // namespace althing::detail
