#pragma once

#include "althing/mail/rpc_client.hpp"
#include "althing/requests/request_kinds.hpp"
#include "althing/shell/linked_shell.hpp"

namespace althing::detail {

/// The base of the actors that exchange letters with other members, each on a
/// lane of its own.
template <class Base>
class line_shell : public linked_shell<Base>, private exchange::dialer {
public:
  line_shell(caf::actor_config& config, actor_setup setup, pb::Lane lane)
    : linked_shell<Base>(config, std::move(setup)), lines_(this->node(), *this),
      lane_(lane) {
  }

protected:
  using errand_answer = std::function<void(pb::Receipt&)>;

  /// The handlers of `line_user`, followed by `more`.
  template <class... Handlers>
  typename Base::behavior_type behavior_with(Handlers... more) {
    return {
      [this](run_now) { this->run_and_rearm(); },
      [this](const alarm& rung) { this->on_alarm(rung); },
      [this](link_frame& received) { on_frame(received); },
      [this](line_changed& x) {
        this->touch();
        lines_.on_line(x.id, std::move(x.link));
      },
      [this](errand& x) { return begin_errand(x.request); },
      std::move(more)...,
    };
  }

  /// Must lead to one `lines_.answer`, unless the deadline passes.
  virtual void on_letter(const link_ptr& from, pb::Letter& letter,
                         instant deadline)
    = 0;

  virtual void on_errand(pb::Request& request, timespan timeout,
                         errand_answer done)
    = 0;

  exchange lines_;

private:
  void on_frame(link_frame& received) {
    if (!received.frame.has_mail()) {
      this->on_registry_frame(received.frame);
      return;
    }
    this->touch();
    auto& mail = *received.frame.mutable_mail();
    auto now = this->node().now();
    for (auto& letter : *mail.mutable_letters())
      on_letter(received.from, letter,
                now
                  + std::min(std::chrono::milliseconds{letter.timeout_ms()},
                             limits::max_timeout));
    for (auto& receipt : *mail.mutable_receipts())
      lines_.on_receipt(receipt);
  }

  caf::result<errand_done> begin_errand(pb::Request& request) {
    this->touch();
    auto promise = this->template make_response_promise<errand_done>();
    auto timeout = timeout_of(request);
    // Waits end a little late, and the caller should get their exact error.
    timeout -= std::min<std::chrono::milliseconds>(timeout / 10, 50ms);
    on_errand(request, timeout, [promise](pb::Receipt& receipt) mutable {
      promise.deliver(errand_done{reply_from(receipt)});
    });
    return promise;
  }

  void open(link_id id, const std::string& address) override {
    if (address == this->node().self.address())
      shim::anon_send(
        this->handle(),
        line_changed{id, loop(id, loop(this->node().new_link_id(), nullptr))});
    else
      shim::anon_send(this->actors().transport, open_line{id, lane_, address});
  }

  void close(link_id id) override {
    shim::anon_send(this->actors().transport, close_line{id});
  }

  /// A line to this very actor, whose frames arrive as from `back`.
  link_ptr loop(link_id id, link_ptr back) {
    const auto& self = this->node();
    auto result = std::make_shared<link>(
      link{id, self.self.name(), self.role,
           [to = this->handle(), back = std::move(back)](pb::Frame frame) {
             shim::anon_send(to, link_frame{back, std::move(frame), {}});
           }});
    result->incarnation = self.incarnation;
    return result;
  }

  pb::Lane lane_;
};

} // namespace althing::detail
