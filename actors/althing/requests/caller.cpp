#include "althing/requests/caller.hpp"

#include "althing/detail/rejections.hpp"
#include "althing/requests/refusal.hpp"

namespace althing::detail {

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
  calls_.emplace_hint(calls_.end(), last_id_, std::move(on_reply));
  *draft().add_requests() = std::move(request);
}

uint64_t caller::watch(pb::Request request, reply_handler on_start,
                       batch_handler on_batch) {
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
    if (auto call = calls_.extract(reply.id()))
      call.mapped()(reply);
  for (auto& batch : *replies.mutable_watches()) {
    auto found = watches_.find(batch.id());
    if (found == watches_.end())
      continue;
    // A copy, since the handler may cancel its own watch.
    auto on_batch = found->second;
    if (batch.has_error())
      watches_.erase(found);
    on_batch(batch);
  }
}

void caller::fail_all(const pb::Error& reason) {
  pb::Replies replies;
  for (const auto& [id, handler] : calls_) {
    auto& reply = *replies.add_replies() = refusal(reason);
    reply.set_id(id);
  }
  for (const auto& [id, handler] : watches_) {
    auto& batch = *replies.add_watches();
    batch.set_id(id);
    *batch.mutable_error() = reason;
  }
  receive(replies);
}

} // namespace althing::detail
