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
  template <class Result>
  struct origin {
    /// Null for an anonymous request.
    caf::actor sender;
    promise_of<Result> promise;

    /// For a request whose sender is told more later. Without a sender, it
    /// refuses the request and returns false.
    bool require_sender();
  };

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
  void serve(Request request, origin<typename Request::result>& from);

  void serve(close_session_request request, origin<empty_result>& from);
  void serve(const keep_session_request& request, origin<session>& from);
  void serve(watch_request request, origin<watch_started>& from);
  void serve(cancel_watch_request request, origin<empty_result>& from);
  void serve(acquire_request request, origin<grant>& from);
  void serve(release_request request, origin<empty_result>& from);
  void serve(observe_lock_request request, origin<watch_started>& from);
  void serve(observe_name_request request, origin<watch_started>& from);
  void serve(campaign_request request, origin<empty_result>& from);
  void serve(const resign_request& request, origin<empty_result>& from);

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
