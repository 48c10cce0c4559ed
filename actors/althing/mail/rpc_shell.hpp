#pragma once

#include "althing/mail/rpc_client.hpp"
#include "althing/requests/operations.hpp"
#include "althing/shell/linked_shell.hpp"

namespace althing::detail {

/// The base of the actors that exchange envelopes with other members, each on a
/// lane of its own.
template <class Base>
class rpc_shell : public linked_shell<Base>, private rpc_client::dialer {
public:
  rpc_shell(caf::actor_config& config, actor_setup setup, pb::Lane lane)
    : linked_shell<Base>(config, std::move(setup)), rpc_(this->node(), *this),
      lane_(lane) {
  }

protected:
  using delegated_answer = std::function<void(pb::Receipt&)>;

  /// The handlers of `rpc_actor`, followed by `more`.
  template <class... Handlers>
  typename Base::behavior_type behavior_with(Handlers... more) {
    return {
      [this](run_now) { this->run_and_rearm(); },
      [this](const alarm& rung) { this->on_alarm(rung); },
      [this](link_frame& received) { on_frame(received); },
      [this](connection_changed& x) {
        this->schedule_run();
        rpc_.on_connection(x.id, std::move(x.link));
        on_connection();
      },
      [this](delegated_request& x) { return begin_delegated(x.request); },
      std::move(more)...,
    };
  }

  /// Must lead to one `rpc_.answer`, unless the deadline passes.
  virtual void on_envelope(const link_ptr& from, pb::Letter& envelope,
                           instant deadline)
    = 0;

  /// For an actor to which the registry actor passes requests.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): overriders move it.
  virtual void on_delegated(pb::Request&, timespan, delegated_answer) {
  }

  /// A direct connection has opened or failed.
  virtual void on_connection() {
  }

  /// Waits end a little late, and the caller should get their exact error.
  static timespan answer_time_of(const pb::Request& request) {
    auto timeout = timeout_of(request);
    return timeout - std::min<std::chrono::milliseconds>(timeout / 10, 50ms);
  }

  rpc_client rpc_;

private:
  void on_frame(link_frame& received) {
    if (!received.frame.has_mail()) {
      this->on_registry_frame(received.frame);
      return;
    }
    this->schedule_run();
    auto& mail = *received.frame.mutable_mail();
    auto now = this->node().now();
    for (auto& envelope : *mail.mutable_letters())
      on_envelope(received.from, envelope,
                  now
                    + std::min(std::chrono::milliseconds{envelope.timeout_ms()},
                               limits::max_timeout));
    for (auto& response : *mail.mutable_receipts())
      rpc_.on_response(response);
  }

  caf::result<delegated_reply> begin_delegated(pb::Request& request) {
    this->schedule_run();
    auto promise = this->template make_response_promise<delegated_reply>();
    auto is_send = request.has_send() || request.has_send_to_shard();
    on_delegated(request, answer_time_of(request),
                 [promise, is_send](pb::Receipt& response) mutable {
                   delegated_reply result;
                   if (is_send)
                     *result.reply.mutable_receipt() = std::move(response);
                   else
                     result.reply = reply_from(response);
                   promise.deliver(std::move(result));
                 });
    return promise;
  }

  void open(link_id id, const std::string& address) override {
    if (address == this->node().self.address())
      shim::anon_send(
        this->handle(),
        connection_changed{
          id, loop(id, loop(this->node().new_link_id(), nullptr))});
    else
      shim::anon_send(this->actors().transport,
                      open_connection{id, lane_, address});
  }

  void close(link_id id) override {
    shim::anon_send(this->actors().transport, close_connection{id});
  }

  /// A connection to this very actor, whose frames arrive as from `back`.
  link_ptr loop(link_id id, link_ptr back) {
    const auto& self = this->node();
    auto result = std::make_shared<link>(
      link{id, self.self.name(), self.role,
           [to = this->handle(), back = std::move(back)](pb::Frame frame) {
             shim::anon_send(to, link_frame{back, std::move(frame), {}});
           }});
    result->process = self.process;
    return result;
  }

  pb::Lane lane_;
};

} // namespace althing::detail
