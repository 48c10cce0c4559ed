#pragma once

#include "althing/registry/facade/facade.hpp"
#include "althing/registry/service.hpp"
#include "althing/requests/operations.hpp"
#include "althing/shell/shell.hpp"

namespace althing::detail {

template <class Own>
using registry_base = typename registry_actor::extend_with<Own>::base;

/// What both kinds of registry actor have: a `Service` that answers the callers
/// on all links, and the facade as one of those callers. `Own` is the actor's
/// interface without the public requests.
template <class Own, class Service>
class registry_shell : public shell<registry_base<Own>> {
public:
  using base = shell<registry_base<Own>>;

  /// The arguments follow the node in the service's constructor.
  template <class... Arguments>
  registry_shell(caf::actor_config& config, actor_setup setup,
                 Arguments&&... arguments)
    : base(config, std::move(setup)),
      service_(std::in_place, this->node(),
               std::forward<Arguments>(arguments)...),
      local_(
        *this->node().env,
        [this](pb::Frame frame) {
          service_->receive(own_link_, *frame.mutable_requests());
        },
        [this] { this->schedule_run(); }),
      facade_(this, local_) {
    const auto& self = this->node();
    auto made = std::make_shared<link>(link{
      self.new_link_id(), self.self.name(), self.role, [this](pb::Frame frame) {
        if (frame.has_replies())
          local_.receive(*frame.mutable_replies());
      }});
    made->is_admin = true;
    own_link_ = std::move(made);
    service_->open(own_link_);
    if (self.role != pb::CLIENT)
      service_->set_delegate(
        [this](pb::Request&& request) { pass_on(std::move(request)); });
  }

protected:
  /// The handlers of `registry_service`, `more`, and the facade's. CAF tries
  /// them in turn, so the busiest come first.
  template <class... Handlers>
  typename base::behavior_type behavior_with(Handlers... more) {
    typename Own::behavior_type own{
      [this](run_now) { this->run_and_rearm(); },
      [this](link_frame& received) {
        if (received.frame.has_requests())
          service().receive(received.from, *received.frame.mutable_requests());
        else
          on_frame(received.from, received.frame);
      },
      [this](const thread_call& call) { facade_.run(call); },
      [this](entity_replies& x) {
        for (auto& reply : *x.replies.mutable_replies())
          service().on_delegated_reply(reply.id(), std::move(reply));
      },
      std::move(more)...,
      [this](const alarm& rung) { this->on_alarm(rung); },
      [this](const link_opened& opened) { service().open(opened.link); },
      [this](wind_down) -> caf::result<wound_down> {
        service().begin_stopping();
        publish_view();
        return finished_.emplace(
          this->template make_response_promise<wound_down>());
      },
      [this](link_closed closed) { service().close(closed.id); },
    };
    // The facade's handlers come from the same list as `registry_actor`.
    return shim::unchecked<typename base::behavior_type>(
      caf::message_handler{own.unbox().as_behavior_impl()}.or_else(
        facade_.handlers()));
  }

  /// Any frame but a caller's requests.
  virtual void on_frame(const link_ptr& from, pb::Frame& frame) = 0;

  /// For handlers, which may give it work.
  Service& service() {
    this->schedule_run();
    return *service_;
  }

  instant run() override {
    auto next = local_.run();
    service_->run();
    if (finished_ && service_->has_finished())
      std::exchange(finished_, std::nullopt)->deliver(wound_down{true});
    if (!for_entities_.requests().empty())
      shim::send(this, this->actors().sharding,
                 entity_requests{std::exchange(for_entities_, {})});
    return std::min(next, service_->deadline());
  }

  void stop() override {
    finished_.reset();
    local_.close();
    service_->stop();
    facade_.clear();
    service_.reset();
  }

  void publish_view() {
    if (const auto& transport = this->actors().transport)
      shim::send(this, transport, view_changed{service_->view()});
    if (const auto& leader = this->actors().leader)
      shim::send(this, leader, view_changed{service_->view()});
  }

  /// Empty once the actor has stopped.
  std::optional<Service> service_;
  /// Makes the requests that begin inside this actor.
  caller local_;

private:
  void pass_on(pb::Request&& request) {
    if (request.has_entity()) {
      *for_entities_.add_requests() = std::move(request);
      return;
    }
    auto to = route_of(request);
    auto lane = to == request_route::entities ? pb::SHARDS
                : to == request_route::router ? pb::MAIL
                                              : pb::METRICS;
    auto id = request.id();
    this->ask(this->actors().user_of(lane),
              delegated_request{std::move(request)},
              [this, id](delegated_reply& x) {
                service_->on_delegated_reply(id, std::move(x.reply));
              });
  }

  pb::Requests for_entities_;
  link_ptr own_link_;
  std::optional<caf::typed_response_promise<wound_down>> finished_;
  facade facade_;
};

} // namespace althing::detail
