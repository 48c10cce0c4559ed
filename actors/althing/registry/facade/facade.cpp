#include "althing/registry/facade/facade.hpp"

namespace althing::detail {

template <class Request>
void facade::serve(Request request,
                   promise_of<typename Request::result>& promise) {
  registry_.call(to_pb(std::move(request)),
                 [promise](pb::Reply& reply) { fulfil(promise, reply); });
}

template <class Request>
caf::result<typename Request::result> facade::handle(Request& request) {
  auto promise = self_.make_response_promise<typename Request::result>();
  serve(std::move(request), promise);
  return promise;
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

caf::actor facade::sender() const {
  return caf::actor_cast<caf::actor>(self_.current_sender());
}

template <class Result>
caf::actor facade::required_sender(promise_of<Result>& promise) const {
  auto found = sender();
  if (!found)
    promise.deliver(to_caf_error(
      reject::invalid_argument("sender", "is required for this request")));
  return found;
}

void facade::serve(close_session_request request,
                   promise_of<empty_result>& promise) {
  tasks_.before_closing(request.session);
  serve<close_session_request>(std::move(request), promise);
}

void facade::serve(const keep_session_request& request,
                   promise_of<session>& promise) {
  if (auto owner = required_sender(promise))
    tasks_.keep_session(request, owner, promise);
}

void facade::serve(watch_request request, promise_of<watch_started>& promise) {
  if (auto owner = required_sender(promise))
    watches_.start(std::move(request), owner, promise);
}

void facade::serve(cancel_watch_request request,
                   promise_of<empty_result>& promise) {
  watches_.cancel(request.id);
  lock_observers_.stop(request.id);
  name_observers_.stop(request.id);
  promise.deliver(empty_result{});
}

void facade::serve(acquire_request request, promise_of<grant>& promise) {
  if (auto owner = required_sender(promise))
    tasks_.acquire(std::move(request), owner, promise);
}

void facade::serve(release_request request, promise_of<empty_result>& promise) {
  tasks_.release(std::move(request), sender(), promise);
}

void facade::serve(observe_lock_request request,
                   promise_of<watch_started>& promise) {
  if (auto owner = required_sender(promise))
    lock_observers_.start(
      to_pb(get_lock_request{std::move(request.lock), false, request.options}),
      owner, promise);
}

void facade::serve(observe_name_request request,
                   promise_of<watch_started>& promise) {
  if (auto owner = required_sender(promise))
    name_observers_.start(
      to_pb(get_name_request{std::move(request.name), false, request.options}),
      owner, promise);
}

void facade::serve(campaign_request request,
                   promise_of<empty_result>& promise) {
  if (auto owner = required_sender(promise))
    tasks_.campaign(std::move(request), owner, promise);
}

void facade::serve(const resign_request& request,
                   promise_of<empty_result>& promise) {
  if (auto owner = required_sender(promise))
    tasks_.resign(request.lock, owner, promise);
}

void facade::clear() {
  tasks_.clear();
  lock_observers_.clear();
  name_observers_.clear();
  thread_tasks_.clear();
}

} // namespace althing::detail
