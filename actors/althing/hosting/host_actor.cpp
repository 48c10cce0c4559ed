// All that a member does under its session: instances, names and counters.

#include "althing/coordination/kept_session.hpp"
#include "althing/hosting/activation_table.hpp"
#include "althing/hosting/count_saver.hpp"
#include "althing/hosting/factory_table.hpp"
#include "althing/hosting/instance_runner.hpp"
#include "althing/hosting/local_names.hpp"
#include "althing/shell/linked_shell.hpp"

namespace althing::detail {

namespace {

class host_shell : public linked_shell<internal_host::base> {
public:
  host_shell(caf::actor_config& config, actor_setup setup, hosting_parts parts)
    : linked_shell(config, std::move(setup)), parts_(std::move(parts)),
      monitors_(this),
      runner_(node(), actors(), parts_, monitors_,
              [this](uint64_t actor, const std::string& reason) {
                on_instance_down(actor, reason);
              }),
      instances_(node(), registry_, lease_, runner_),
      names_(node(), actors(), registry_, lease_, *parts_.activations,
             monitors_),
      saver_(registry_, lease_, *parts_.counts) {
  }

  behavior_type make_behavior() override {
    return {
      [this](register_request& x) { return for_actor(x, &local_names::add); },
      [this](unregister_request& x) {
        return for_actor(x, &local_names::remove);
      },
      [this](run_now) { run_and_rearm(); },
      [this](const alarm& rung) { on_alarm(rung); },
      [this](link_frame& received) { on_registry_frame(received.frame); },
      [this](const lease_changed& changed) { on_lease(changed); },
      [this](const declare_singleton& x) { declare(x); },
      [this](wind_down) { return begin_winding_down(); },
    };
  }

private:
  struct winding {
    promise_of<wound_down> promise;
    instant deadline;
    bool is_saving = false;
  };

  instant run() override {
    connect();
    check_lease();
    auto next = std::min({finish_winding_down(), registry_.run()});
    if (may_act_ && (instances_.has_actors() || !names_.empty()))
      next = std::min(
        next, node().now()
                + std::min(boot_poll_interval,
                           lease_.valid_until - node().env->boot_time()));
    return next;
  }

  void stop() override {
    parts_.activations->shut_all();
    runner_.kill_all();
    registry_.close();
    registry_.fail_all();
    names_.clear();
    winding_.reset();
  }

  template <class Request, class Method,
            class Result = typename Request::result>
  caf::result<Result> for_actor(Request& request, Method method) {
    if (!request.actor)
      request.actor = caf::actor_cast<caf::actor>(current_sender());
    if (!request.actor)
      return to_caf_error(
        reject::invalid_argument("actor", "is required without a sender"));
    schedule_run();
    auto promise = make_response_promise<Result>();
    (names_.*method)(std::move(request), promise);
    return promise;
  }

  void on_lease(const lease_changed& changed) {
    // A pause may have let the deadline pass unnoticed.
    check_lease();
    auto is_new_session = lease_.session.id != changed.session.id;
    lease_ = {changed.session, changed.valid_until};
    check_lease(is_new_session);
    if (is_new_session) {
      parts_.counts->set_session(lease_.session.id);
      saver_.save();
    }
    schedule_run();
  }

  void check_lease(bool is_new_session = false) {
    auto may_act = lease_.may_act(*node().env);
    if (std::exchange(may_act_, may_act) == may_act && !is_new_session)
      return;
    if (!may_act && instances_.has_actors())
      node().log->warn("this member is suspended, and stops its instances");
    instances_.on_lease();
    names_.on_lease();
  }

  void on_instance_down(uint64_t actor, const std::string& reason) {
    instances_.on_down(actor, reason);
    schedule_run();
  }

  void declare(const declare_singleton& wanted) {
    const auto& path = wanted.path;
    shim::anon_send(actors().membership,
                    job_types_changed{parts_.factories->types()});
    pb::Request request;
    request.mutable_change_job()->set_path(path);
    auto& spec = *request.mutable_change_job()->mutable_declare();
    spec.set_type(path);
    spec.set_instances(1);
    spec.set_early_takeover(wanted.early_takeover);
    send_declaration(request, true);
  }

  void send_declaration(const pb::Request& request, bool is_first) {
    retry_forever(registry_, request, [=, this](const pb::Reply& reply) {
      if (!reply.has_error() || registry_.is_closed())
        return;
      auto can_wait = code_of(reply.error()) == errc::upgrade_needed;
      if (is_first || !can_wait)
        node().log->error("cannot declare the singleton {}{}: {}",
                          request.change_job().path(), can_wait ? " yet" : "",
                          reply.error().message());
      if (can_wait)
        registry_.after(1s, [=, this] { send_declaration(request, false); });
    });
  }

  caf::result<wound_down> begin_winding_down() {
    winding_ = {make_response_promise<wound_down>(),
                node().now() + node().stop_grace + wind_down_step_limit};
    instances_.wind_down();
    schedule_run();
    return winding_->promise;
  }

  instant finish_winding_down() {
    if (!winding_)
      return never;
    auto now = node().now();
    if (!winding_->is_saving
        && (!instances_.has_actors() || now >= winding_->deadline)) {
      winding_->is_saving = true;
      winding_->deadline = now + wind_down_step_limit;
      // Senders get their envelopes back while this node can still return them.
      // Until now, an instance may have needed a named actor in order to stop.
      names_.wind_down();
      saver_.save();
    }
    if (!winding_->is_saving || (saver_.is_busy() && now < winding_->deadline))
      return winding_->deadline;
    std::exchange(winding_, std::nullopt)
      ->promise.deliver(wound_down{!instances_.has_actors()});
    return never;
  }

  hosting_parts parts_;
  shim::monitors monitors_;
  member_lease lease_;
  bool may_act_ = false;
  instance_runner runner_;
  instance_host instances_;
  local_names names_;
  count_saver saver_;
  std::optional<winding> winding_;
};

} // namespace

internal_host spawn_host(caf::actor_system& system, actor_setup setup,
                         const hosting_parts& parts) {
  return system.spawn<host_shell>(std::move(setup), parts);
}

} // namespace althing::detail
