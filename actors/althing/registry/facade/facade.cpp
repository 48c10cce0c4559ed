#include "althing/registry/facade/facade.hpp"

namespace althing::detail {

template <class Result>
bool facade::origin<Result>::require_sender() {
  if (!sender)
    promise.deliver(to_caf_error(
      reject::invalid_argument("sender", "is required for this request")));
  return static_cast<bool>(sender);
}

template <class Request>
void facade::serve(Request request, origin<typename Request::result>& from) {
  registry_.call(
    to_pb(std::move(request)),
    [promise = from.promise](pb::Reply& reply) { fulfil(promise, reply); });
}

template <class Request>
caf::result<typename Request::result> facade::handle(Request& request) {
  using result = typename Request::result;
  // In this order, as making the promise takes the sender out of the message.
  origin<result> from{caf::actor_cast<caf::actor>(self_.current_sender()),
                      self_.make_response_promise<result>()};
  serve(std::move(request), from);
  return from.promise;
}

caf::message_handler facade::handlers() {
  // One by one, as the time to compile a behavior grows with the square of its
  // handlers.
#define ALTHING_HANDLER(type)                                                  \
  caf::message_handler{[this](type& request) { return handle(request); }},
  const caf::message_handler each[]{
    ALTHING_REQUESTS(ALTHING_HANDLER, ALTHING_HANDLER)};
#undef ALTHING_HANDLER
  caf::message_handler all;
  for (auto at = std::rbegin(each); at != std::rend(each); ++at)
    all = at->or_else(all);
  return all;
}

void facade::serve(close_session_request request, origin<empty_result>& from) {
  tasks_.before_closing(request.session);
  serve<close_session_request>(std::move(request), from);
}

void facade::serve(const keep_session_request& request, origin<session>& from) {
  if (from.require_sender())
    tasks_.keep_session(request, from.sender, from.promise);
}

void facade::serve(watch_request request, origin<watch_started>& from) {
  if (from.require_sender())
    watches_.start(std::move(request), from.sender, from.promise);
}

void facade::serve(cancel_watch_request request, origin<empty_result>& from) {
  watches_.cancel(request.id);
  lock_observers_.stop(request.id);
  name_observers_.stop(request.id);
  from.promise.deliver(empty_result{});
}

void facade::serve(acquire_request request, origin<grant>& from) {
  if (from.require_sender())
    tasks_.acquire(std::move(request), from.sender, from.promise);
}

void facade::serve(release_request request, origin<empty_result>& from) {
  tasks_.release(std::move(request), from.sender, from.promise);
}

void facade::serve(observe_lock_request request, origin<watch_started>& from) {
  if (from.require_sender())
    lock_observers_.start(
      to_pb(get_lock_request{std::move(request.lock), false, request.options}),
      from.sender, from.promise);
}

void facade::serve(observe_name_request request, origin<watch_started>& from) {
  if (from.require_sender())
    name_observers_.start(
      to_pb(get_name_request{std::move(request.name), false, request.options}),
      from.sender, from.promise);
}

void facade::serve(campaign_request request, origin<empty_result>& from) {
  if (from.require_sender())
    tasks_.campaign(std::move(request), from.sender, from.promise);
}

void facade::serve(const resign_request& request, origin<empty_result>& from) {
  if (from.require_sender())
    tasks_.resign(request.lock, from.sender, from.promise);
}

void facade::clear() {
  tasks_.clear();
  lock_observers_.clear();
  name_observers_.clear();
  thread_tasks_.clear();
}

} // namespace althing::detail
