#pragma once

#include "althing/coordination/lock_observer.hpp"
#include "althing/coordination/name_observer.hpp"
#include "althing/node/protocol.hpp"
#include "althing/registry/facade/actor_tasks.hpp"
#include "althing/registry/facade/local_observers.hpp"
#include "althing/registry/facade/local_watches.hpp"

namespace althing::detail {

/// What the actors and threads of this process see of the registry. It turns
/// their typed requests into Protobuf, and keeps the watches, sessions and
/// claims that they have begun. To the replica or the relay it is one more
/// caller.
class facade {
public:
  template <class Self>
  facade(Self* self, caller& registry)
    : self_(*self), registry_(registry), monitors_(self),
      watches_(registry, monitors_, sender_of<watch_update>(self)),
      tasks_(registry, monitors_),
      lock_observers_(registry, monitors_, sender_of<lock_info>(self)),
      name_observers_(registry, monitors_, sender_of<name_info>(self)) {
  }

  /// One for each request of `registry_actor`.
  caf::message_handler handlers();

  void run(const thread_call& call) {
    call.run(registry_, thread_tasks_);
  }

  /// Ends all that lasts, once the open requests have been answered.
  void clear();

private:
  /// The wait has no timeout, but the receiver is monitored.
  template <class Update, class Self>
  static update_sender<Update> sender_of(Self* self) {
    return [self](const caf::actor& to, Update update,
                  const std::function<void(bool)>& then) {
      shim::request(self, caf::actor_cast<caf::typed_actor<takes<Update>>>(to),
                    caf::infinite, std::move(update))
        .then([then] { then(true); },
              [then](const caf::error&) { then(false); });
    };
  }

  template <class Request>
  caf::result<typename Request::result> handle(Request& request);

  /// For the plain requests. The overloads below are for all others.
  template <class Request>
  void serve(Request request, promise_of<typename Request::result>& promise);

  void serve(close_session_request request, promise_of<empty_result>& promise);
  void serve(const keep_session_request& request, promise_of<session>& promise);
  void serve(watch_request request, promise_of<watch_started>& promise);
  void serve(cancel_watch_request request, promise_of<empty_result>& promise);
  void serve(acquire_request request, promise_of<grant>& promise);
  void serve(release_request request, promise_of<empty_result>& promise);
  void serve(observe_lock_request request, promise_of<watch_started>& promise);
  void serve(observe_name_request request, promise_of<watch_started>& promise);
  void serve(campaign_request request, promise_of<empty_result>& promise);
  void serve(const resign_request& request, promise_of<empty_result>& promise);

  /// Null for an anonymous request.
  caf::actor sender() const;

  /// For a request whose sender is told more later. Without a sender, it
  /// refuses the request and returns null.
  template <class Result>
  caf::actor required_sender(promise_of<Result>& promise) const;

  caf::scheduled_actor& self_;
  caller& registry_;
  shim::monitors monitors_;
  local_watches watches_;
  actor_tasks tasks_;
  local_observers<lock_observer, pb::Lock, lock_info> lock_observers_;
  local_observers<name_observer, pb::Name, name_info> name_observers_;
  task_store thread_tasks_;
};

} // namespace althing::detail
