#include "althing/coordination/lock_observer.hpp"
#include "althing/coordination/name_observer.hpp"
#include "althing/jobs/scheduler.hpp"
#include "althing/registry/facade/actor_tasks.hpp"
#include "althing/registry/facade/local_observers.hpp"
#include "althing/registry/facade/local_watches.hpp"
#include "althing/registry/relay.hpp"
#include "althing/registry/replica.hpp"
#include "althing/requests/operations.hpp"
#include "althing/shell/spawn.hpp"

namespace althing::detail {

namespace {

class registry_shell : public shell<internal_registry::base> {
public:
  registry_shell(caf::actor_config& config, actor_setup setup,
                 const registry_bounds& bounds)
    : shell(config, std::move(setup)),
      caller_(
        *node().env,
        [this](pb::Frame frame) {
          service_->receive(own_link_, *frame.mutable_requests());
        },
        [this] { schedule_run(); }),
      monitors_(this),
      watches_(caller_, monitors_, update_sender_of<watch_update>()),
      tasks_(caller_, monitors_),
      lock_observers_(caller_, monitors_, update_sender_of<lock_info>()),
      name_observers_(caller_, monitors_, update_sender_of<name_info>()),
      scheduler_(node(), caller_) {
    if (node().role == pb::VOTER)
      service_ = std::make_unique<detail::replica>(
        node(), bounds, [this](const std::string& to, pb::Petition proposal) {
          send_proposal(to, std::move(proposal));
        });
    else
      service_ = std::make_unique<detail::relay>(node());
    own_link_ = std::make_shared<link>(
      link{node().new_link_id(), node().self.name(), node().role,
           [this](pb::Frame frame) {
             if (frame.has_replies())
               caller_.receive(*frame.mutable_replies());
           }});
    service_->open(own_link_);
    if (node().role != pb::CLIENT)
      service_->set_delegate(
        [this](pb::Request request, std::function<void(pb::Reply &&)> done) {
          pass_on(std::move(request), std::move(done));
        });
  }

  behavior_type make_behavior() override {
    return {
      // CAF tries the handlers in turn, so the busiest come first.
      [this](run_now) { run_and_rearm(); },
      [this](link_frame& received) { on_frame(received); },
      [this](const thread_call& x) { x.run(caller_, thread_tasks_); },
      [this](const committed_entries& committed) {
        replica().apply(committed);
        report_progress();
        return empty_result{};
      },
      [this](const local_response& x) { replica().on_response(x.response); },
      [this](put_request& x) { return call(x); },
      [this](get_request& x) { return call(x); },
      [this](exists_request& x) { return call(x); },
      [this](delete_request& x) { return call(x); },
      [this](children_request& x) { return call(x); },
      [this](list_request& x) { return call(x); },
      [this](open_session_request& x) { return call(x); },
      [this](renew_session_request& x) { return call(x); },
      [this](close_session_request& x) {
        tasks_.before_closing(x.session);
        return call(x);
      },
      [this](watch_request& x) {
        return for_sender<watch_started>([&](const auto& sender, auto promise) {
          watches_.start(std::move(x), sender, promise);
        });
      },
      [this](cancel_watch_request x) {
        watches_.cancel(x.id);
        lock_observers_.stop(x.id);
        name_observers_.stop(x.id);
        return empty_result{};
      },
      [this](status_request x) { return call(x); },
      [this](transfer_request& x) { return call(x); },
      [this](ready_request x) { return call(x); },
      [this](txn_request& x) { return call(x); },
      [this](const keep_session_request& x) {
        return for_sender<session>([&](const auto& sender, auto promise) {
          tasks_.keep_session(x, sender, promise);
        });
      },
      [this](sessions_request& x) { return call(x); },
      [this](acquire_request& x) {
        return for_sender<grant>([&](const auto& sender, auto promise) {
          tasks_.acquire(std::move(x), sender, promise);
        });
      },
      [this](release_request& x) {
        auto sender = caf::actor_cast<caf::actor>(current_sender());
        auto promise = make_response_promise<empty_result>();
        tasks_.release(std::move(x), sender, promise);
        return promise;
      },
      [this](get_lock_request& x) { return call(x); },
      [this](locks_request& x) { return call(x); },
      [this](observe_lock_request& x) {
        return for_sender<watch_started>([&](const auto& sender, auto promise) {
          lock_observers_.start(
            to_pb(get_lock_request{std::move(x.lock), false, x.options}),
            sender, promise);
        });
      },
      [this](campaign_request& x) {
        return for_sender<empty_result>([&](const auto& sender, auto promise) {
          tasks_.campaign(std::move(x), sender, promise);
        });
      },
      [this](const resign_request& x) {
        return for_sender<empty_result>([&](const auto& sender, auto promise) {
          tasks_.resign(x.lock, sender, promise);
        });
      },
      [this](put_job_request& x) { return call(x); },
      [this](start_job_request& x) { return call(x); },
      [this](stop_job_request& x) { return call(x); },
      [this](delete_job_request& x) { return call(x); },
      [this](get_job_request& x) { return call(x); },
      [this](job_exists_request& x) { return call(x); },
      [this](jobs_request& x) { return call(x); },
      [this](drain_request& x) { return call(x); },
      [this](rebalance_request& x) { return call(x); },
      [this](loads_request& x) { return call(x); },
      [this](call_job_request& x) { return call(x); },
      [this](get_name_request& x) { return call(x); },
      [this](pick_actor_request& x) { return call(x); },
      [this](names_request& x) { return call(x); },
      [this](metrics_request& x) { return call(x); },
      [this](pull_request& x) { return call(x); },
      [this](observe_name_request& x) {
        return for_sender<watch_started>([&](const auto& sender, auto promise) {
          name_observers_.start(
            to_pb(get_name_request{std::move(x.name), false, x.options}),
            sender, promise);
        });
      },
      [this](remove_voter_request& x) { return call(x); },
      [this](voters_request& x) { return call(x); },
      [this](const alarm& rung) { on_alarm(rung); },
      [this](const link_opened& opened) { service().open(opened.link); },
      [this](link_closed closed) { service().close(closed.id); },
      [this](uplink_changed& changed) {
        relay().set_uplink(std::move(changed.link));
        publish_view();
      },
      [this](const view_changed& changed) {
        replica().on_view(changed.view);
        publish_view();
      },
      [this](const peer_linked& peer) { replica().on_peer_linked(peer.name); },
      [this](const snapshot_part& part) {
        replica().restore(part);
        return empty_result{};
      },
      [this](capture_part wanted) { return replica().capture(wanted.first); },
    };
  }

private:
  detail::service& service() {
    schedule_run();
    return *service_;
  }

  detail::replica& replica() {
    return dynamic_cast<detail::replica&>(service());
  }

  detail::relay& relay() {
    return dynamic_cast<detail::relay&>(service());
  }

  instant run() override {
    auto next = caller_.run();
    service_->run();
    if (node().leads_in(service_->view()))
      scheduler_.run(dynamic_cast<detail::replica&>(*service_).state(),
                     service_->view());
    return std::min(next, service_->deadline());
  }

  void stop() override {
    caller_.close();
    service_->stop();
    tasks_.clear();
    lock_observers_.clear();
    name_observers_.clear();
    thread_tasks_.clear();
    service_.reset();
  }

  template <class Request, class Result = typename Request::result>
  caf::result<Result> call(Request& request) {
    auto promise = make_response_promise<Result>();
    caller_.call(to_pb(std::move(request)),
                 [promise](pb::Reply& reply) { fulfil(promise, reply); });
    return promise;
  }

  /// For requests whose sender is told more later.
  template <class Result, class Start>
  caf::result<Result> for_sender(Start start) {
    auto sender = caf::actor_cast<caf::actor>(current_sender());
    if (!sender)
      return to_caf_error(
        reject::invalid_argument("sender", "is required for this request"));
    auto promise = make_response_promise<Result>();
    start(sender, promise);
    return promise;
  }

  /// The wait has no timeout, but the receiver is monitored.
  template <class Update>
  update_sender<Update> update_sender_of() {
    return [this](const caf::actor& to, Update update,
                  const std::function<void(bool)>& then) {
      shim::request(this, caf::actor_cast<caf::typed_actor<takes<Update>>>(to),
                    caf::infinite, std::move(update))
        .then([then] { then(true); },
              [then](const caf::error&) { then(false); });
    };
  }

  void on_frame(link_frame& received) {
    auto& frame = received.frame;
    if (frame.has_requests()) {
      service().receive(received.from, *frame.mutable_requests());
    } else if (frame.has_verdict()) {
      replica().on_response(frame.verdict());
    } else {
      auto is_view = frame.has_view();
      relay().receive_from_uplink(*received.from, frame);
      if (is_view)
        publish_view();
    }
  }

  void pass_on(pb::Request request, std::function<void(pb::Reply&&)> done) {
    auto runner = route_of(request) == route::router
                    ? rpc_actor{actors().router}
                    : rpc_actor{actors().metrics};
    ask(runner, delegated_request{std::move(request)},
        [done = std::move(done)](delegated_reply& x) {
          done(std::move(x.reply));
        });
  }

  void send_proposal(const std::string& to, pb::Petition proposal) {
    if (to == node().self.name()) {
      shim::send(this, actors().leader, local_proposal{std::move(proposal)});
      return;
    }
    send_to_peers message{{{to, {}}}};
    *message.frames[0].second.mutable_petition() = std::move(proposal);
    shim::send(this, actors().transport, std::move(message));
  }

  void publish_view() {
    if (actors().transport)
      shim::send(this, actors().transport, view_changed{service_->view()});
    if (actors().leader)
      shim::send(this, actors().leader, view_changed{service_->view()});
  }

  void report_progress() {
    const auto& state = replica().state();
    if (node().leads_in(service_->view()))
      shim::send(this, actors().leader,
                 registry_progress{replica().applied(), state.time,
                                   !state.sessions.all().empty()});
  }

  std::unique_ptr<detail::service> service_;
  /// Typed requests come in as one more caller.
  link_ptr own_link_;
  caller caller_;
  shim::monitors monitors_;
  local_watches watches_;
  actor_tasks tasks_;
  local_observers<lock_observer, pb::Lock, lock_info> lock_observers_;
  local_observers<name_observer, pb::Name, name_info> name_observers_;
  scheduler scheduler_;
  task_store thread_tasks_;
};

} // namespace

internal_registry spawn_registry(caf::actor_system& system, actor_setup setup,
                                 const registry_bounds& bounds) {
  return system.spawn<registry_shell>(std::move(setup), bounds);
}

} // namespace althing::detail
