// Offers this member's types, routes requests to the owners of shards, runs
// sharded actors and, on the leader, places the shards.

#include "althing/entities/hosted_type.hpp"
#include "althing/entities/listing_router.hpp"
#include "althing/entities/turn_watch.hpp"
#include "althing/mail/rpc_shell.hpp"
#include "althing/membership/member_mirror.hpp"
#include "althing/registry/facade/delivery.hpp"
#include "althing/sharding/declaration.hpp"
#include "althing/sharding/shard_balancer.hpp"
#include "althing/sharding/shard_sender.hpp"
#include "althing/sharding/sharded_runner.hpp"
#include "althing/sharding/type_describer.hpp"

namespace althing::detail {

namespace {

type_offers::observer
observer_for(std::function<void(const caf::error&)> on_declared) {
  return [tell = std::move(on_declared)](const rejection& refused) {
    if (tell)
      tell(refused ? to_caf_error(*refused) : caf::error{});
  };
}

class sharding_shell : public rpc_shell<sharding_actor::base> {
public:
  sharding_shell(caf::actor_config& config, actor_setup setup,
                 hosting_parts parts)
    : rpc_shell(config, std::move(setup), pb::SHARDS), parts_(std::move(parts)),
      monitors_(this), members_([](const member_table::turnover&, revision) {}),
      offers_(node(), registry_, directory_, lease_),
      resolver_(registry_, directory_, offers_),
      balancer_(node(), registry_, rpc_, directory_, members_.table()),
      router_(node(), rpc_, directory_, resolver_, to_replies()),
      listings_(node(), rpc_, directory_, resolver_, to_replies()),
      sender_(node(), rpc_, directory_, resolver_),
      describer_(node(), registry_, rpc_, directory_),
      runner_(node(), actors(), parts_, monitors_,
              [this](uint64_t actor) {
                sharded_.on_down(actor);
                schedule_run();
              }),
      sharded_(node(), registry_, rpc_, directory_, lease_, runner_) {
  }

  behavior_type make_behavior() override {
    return behavior_with(
      [this](entity_requests& x) { route(x.requests); },
      [this](hosted_answer& x) {
        sharded_.on_answer(x.number, std::move(x.response));
        schedule_run();
      },
      [this](const lease_changed& changed) { on_lease(changed); },
      [this](const members_changed& changed) {
        members_.on_batch(changed.batch);
        balancer_.on_change();
        schedule_run();
      },
      [this](const declare_type& x) {
        std::visit([this](auto& definition) { declare(definition); },
                   x.declaration->definition);
        schedule_run();
      },
      [this](hosts_to_probe& x) {
        balancer_.probe_for_jobs(std::move(x.hosts));
        schedule_run();
      },
      [this](members_unreachable& x) {
        balancer_.on_unreachable(std::move(x.incarnations));
        schedule_run();
      },
      [this](stores_changed& x) {
        offers_.on_stores(std::move(x.types));
        schedule_run();
      },
      [this](wind_down) { return begin_winding_down(); });
  }

private:
  struct winding {
    promise_of<wound_down> promise;
    instant deadline;
    /// Once the shards have gone: the last request that is waited for.
    std::optional<uint64_t> last_request{};
  };

  call_router::receiver to_replies() {
    return [this](uint64_t id, pb::Reply&& reply) {
      reply.set_id(id);
      *replies_.add_replies() = std::move(reply);
    };
  }

  instant run() override {
    if (connect())
      directory_.start(registry_, [this] { on_directory(); });
    rpc_.tick();
    // Timers first, as they give work to all the rest.
    registry_.run();
    for (auto& [id, calls] : std::exchange(for_entities_, {}))
      shim::send(this, actors().entities, std::move(calls));
    auto next
      = std::min({watch_turns(), sharded_.run(), offers_.run(), resolver_.run(),
                  router_.run(), listings_.run(), sender_.run(),
                  balancer_.run(), finish_winding_down()});
    if (auto standings = balancer_.take_standings())
      shim::send(this, actors().replica, hosts_judged{std::move(*standings)});
    if (!replies_.replies().empty())
      shim::send(this, actors().registry,
                 entity_replies{std::exchange(replies_, {})});
    return std::min({next, registry_.flush(), rpc_.flush()});
  }

  void stop() override {
    for_entities_.clear();
    sharded_.stop();
    runner_.clear();
    registry_.close();
    describer_.stop();
    rpc_.close();
    auto stopped = reject::with(errc::node_failed, "the node has stopped");
    resolver_.fail_all(stopped);
    sender_.fail_all(stopped);
    winding_.reset();
  }

  void route(pb::Requests& requests) {
    auto now = node().now();
    for (auto& each : *requests.mutable_requests()) {
      auto deadline = now + answer_time_of(each);
      auto& request = *each.mutable_entity();
      last_request_ = each.id();
      if (page_in(request) != nullptr)
        listings_.submit(each.id(), std::move(request), deadline);
      else
        router_.submit(each.id(), std::move(request), deadline);
    }
    schedule_run();
  }

  void on_delegated(pb::Request& request, timespan timeout,
                    delegated_answer done) override {
    auto deadline = node().now() + timeout;
    if (request.has_entity_types())
      describer_.describe(request, deadline, std::move(done));
    else
      sender_.submit(std::move(*request.mutable_send_to_shard()), deadline,
                     std::move(done));
  }

  void on_envelope(const link_ptr& from, pb::Letter& envelope,
                   instant deadline) override {
    if (is_stuck_ && (envelope.has_entity() || envelope.has_probe())) {
      rpc_.answer(from, envelope.id(),
                  response_with(reject::with(
                    errc::overloaded, "a handler on " + node().self.name()
                                        + " does not return")));
    } else if (envelope.has_entity()) {
      auto& calls = for_entities_[from->id];
      calls.from = from;
      *calls.frame.mutable_mail()->add_letters() = std::move(envelope);
    } else if (envelope.has_send()) {
      sharded_.on_envelope(from, envelope, deadline);
    } else if (envelope.has_probe() && !lease_.session.id) {
      // The leader may have heard of this member's join before it has.
      rpc_.answer(from, envelope.id(),
                  response_with(reject::with(errc::no_leader)));
    } else if (envelope.has_probe()) {
      pb::Receipt response;
      response.set_returned(session_id{envelope.probe()} != lease_.session.id);
      rpc_.answer(from, envelope.id(), std::move(response));
    } else {
      rpc_.answer(from, envelope.id(),
                  response_with(reject::invalid_argument(
                    "message", "is of a kind from a newer release")));
    }
  }

  instant watch_turns() {
    if (has_entities_ && node().now() >= watch_at_) {
      // Not sooner, or a call's retries would block one member after the other.
      is_stuck_ = parts_.turns->check() > limits::default_timeout;
      watch_at_ = node().now() + (is_stuck_ ? 10ms : 1s);
    }
    return has_entities_ ? watch_at_ : never;
  }

  void on_connection() override {
    balancer_.on_connection();
    sender_.on_change();
  }

  void on_view(const pb::ClusterView& view) override {
    balancer_.on_view(view);
  }

  void on_directory() {
    sharded_.on_change();
    router_.on_directory();
    listings_.on_directory();
    resolver_.on_directory();
    sender_.on_change();
    balancer_.on_change();
  }

  void on_lease(const lease_changed& changed) {
    schedule_run();
    auto is_new_session = lease_.session.id != changed.session.id;
    // A pause may have let the deadline pass unnoticed.
    if (!lease_.may_act(*node().env))
      sharded_.on_change();
    lease_ = {changed.session, changed.valid_until};
    if (is_new_session)
      sharded_.on_change();
  }

  void declare(entity_definition& definition) {
    auto observer = observer_for(definition.options.on_declared);
    auto type = new_type(definition.name, definition.options.shards,
                         node().entity_store);
    type.set_idempotency_ms(
      to_milliseconds(definition.options.idempotency_lifetime));
    auto handlers = std::make_shared<hosted_type>(std::move(definition));
    if (auto refused = handlers->check()) {
      offers_.refuse(type.name(), observer, *refused);
    } else if (offers_.declare(std::move(type), observer)) {
      has_entities_ = true;
      shim::send(this, actors().entities, host_type{std::move(handlers)});
    }
  }

  void declare(sharded_definition& definition) {
    const auto& options = definition.options;
    auto observer = observer_for(options.on_declared);
    if (options.idle_time < 1ms) {
      offers_.refuse(
        definition.name, observer,
        reject::invalid_argument("idle_time", "must be at least 1 ms"));
    } else if (offers_.declare(
                 new_type(definition.name, options.shards, no_store_name),
                 observer)) {
      runner_.declare(definition.name, std::move(definition.factory));
      sharded_.declare(definition.name,
                       std::min<timespan>(options.idle_time, limits::max_wait));
    }
  }

  caf::result<wound_down> begin_winding_down() {
    auto grace = sharded_.has_actors() ? node().stop_grace : timespan{};
    winding_ = {make_response_promise<wound_down>(),
                node().now() + grace + hand_over_limit};
    offers_.leave();
    sharded_.wind_down();
    schedule_run();
    return winding_->promise;
  }

  instant finish_winding_down() {
    if (!winding_)
      return never;
    auto now = node().now();
    auto& last = winding_->last_request;
    if (!last && !offers_.has_shards_to_hand_over() && !sharded_.has_actors()) {
      last = last_request_;
      winding_->deadline = now + wind_down_step_limit;
    }
    auto is_done
      = last && router_.has_answered(*last) && listings_.has_answered(*last);
    if (!is_done && now < winding_->deadline)
      return winding_->deadline;
    std::exchange(winding_, std::nullopt)
      ->promise.deliver(wound_down{!sharded_.has_actors()});
    return never;
  }

  hosting_parts parts_;
  shim::monitors monitors_;
  member_lease lease_;
  member_mirror members_;
  shard_directory directory_;
  type_offers offers_;
  type_resolver resolver_;
  shard_balancer balancer_;
  call_router router_;
  listing_router listings_;
  shard_sender sender_;
  type_describer describer_;
  sharded_runner runner_;
  sharded_host sharded_;
  /// Calls that have come on each link. The entity actor answers them there.
  std::map<link_id, link_frame> for_entities_;
  bool has_entities_ = false;
  /// A handler has run so long that the shards should move.
  bool is_stuck_ = false;
  instant watch_at_;
  pb::Replies replies_;
  uint64_t last_request_ = 0;
  std::optional<winding> winding_;
};

} // namespace

sharding_actor spawn_sharding(caf::actor_system& system, actor_setup setup,
                              const hosting_parts& parts) {
  return system.spawn<sharding_shell>(std::move(setup), parts);
}

} // namespace althing::detail
