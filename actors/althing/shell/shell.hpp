#pragma once

#include "althing/detail/caf_error.hpp"
#include "althing/detail/rejections.hpp"
#include "althing/node/node_context.hpp"
#include "althing/node/protocol.hpp"
#include "althing/shell/inline_actors.hpp"

#include <caf/typed_event_based_actor.hpp>
#include <caf/typed_response_promise.hpp>

#include <exception>

namespace althing::detail {

/// What each of a node's actors is started with.
struct actor_setup {
  std::shared_ptr<const node_context> node;
  std::shared_ptr<const wiring> actors;
  /// If set, the actor runs there, and not on the scheduler.
  shim::execution_context* io_thread = nullptr;
};

/// Ends the actor with `node_failed` if a handler throws.
inline void fail_on_exceptions(caf::scheduled_actor& self) {
  self.set_exception_handler([](std::exception_ptr& thrown) -> caf::error {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::exception& failure) {
      return to_caf_error(reject::with(errc::node_failed, failure.what()));
    }
  });
}

/// The base of a node's actors. Handlers only feed a plain class and
/// `schedule_run` the actor. It then runs once for all the messages that were
/// waiting, which is how work is batched without a timer.
template <class Base>
class shell : public shim::placed_actor<Base> {
public:
  shell(caf::actor_config& config, actor_setup setup)
    : shim::placed_actor<Base>(config, setup.io_thread),
      node_(std::move(setup.node)), actors_(std::move(setup.actors)) {
    fail_on_exceptions(*this);
  }

  /// By default an actor runs until its mailbox is empty. Under a flood that is
  /// never, and the journal, on the same thread, would not get a turn.
  caf::resumable::resume_result resume(shim::execution_context* context,
                                       size_t max_messages) override {
    constexpr size_t turn = 8;
    return Base::resume(context, std::min(max_messages, turn));
  }

  void on_exit() override {
    has_stopped_ = true;
    if (timer_proxy_)
      caf::actor_cast<timer_proxy*>(timer_proxy_)->cut_off();
    stop();
    // The wiring holds this actor too.
    actors_.reset();
  }

protected:
  /// Does all that is due, and says when more will be.
  virtual instant run() = 0;

  /// Answers what is open, and lets go of files and other actors.
  virtual void stop() = 0;

  const node_context& node() const {
    return *node_;
  }

  const wiring& actors() const {
    return *actors_;
  }

  void schedule_run() {
    if (!has_stopped_ && !std::exchange(is_run_scheduled_, true))
      shim::send(this, handle(), run_now{});
  }

  void run_and_rearm() {
    is_run_scheduled_ = false;
    auto due = run();
    if (due >= alarm_at_ || is_run_scheduled_)
      return;
    if (!timer_proxy_)
      timer_proxy_ = make_inline_actor<timer_proxy>(
        this->system(), caf::actor_cast<caf::strong_actor_ptr>(this));
    // An alarm cannot be withdrawn, so distant ones would pile up.
    auto now = node_->now();
    alarm_at_ = std::clamp(due, now + 100us, now + 1s);
    shim::delayed_anon_send(timer_proxy_, alarm_at_ - now, alarm{alarm_at_});
  }

  void on_alarm(const alarm& rung) {
    if (rung.due == alarm_at_)
      alarm_at_ = never;
    schedule_run();
  }

  /// Runs `work` on the thread of `executor`, then `then` here. If the work
  /// throws, the executor fails, and with it the node.
  void offload(const blocking_actor& executor, std::function<void()> work,
               std::function<void()> then) {
    ask(executor, blocking_task{std::move(work)},
        [then = std::move(then)](empty_result) { then(); });
  }

  /// For actors of the same node: they answer, or the whole node stops.
  template <class Handle, class Message, class Handler>
  void ask(const Handle& to, Message message, Handler on_result) {
    schedule_run_after(
      shim::request(this, to, caf::infinite, std::move(message)),
      std::move(on_result), &Handler::operator());
  }

  /// To another voter. Without a connection, the frame is dropped.
  void send_to_peer(const std::string& name, pb::Frame&& frame) {
    send_to_peers message;
    message.frames.emplace_back(name, std::move(frame));
    shim::send(this, actors().transport, std::move(message));
  }

  auto handle() {
    return caf::actor_cast<typename Base::actor_hdl>(this);
  }

private:
  template <class Response, class Handler, class Result>
  void schedule_run_after(Response response, Handler on_result,
                          void (Handler::*)(Result) const) {
    std::move(response).then(
      [this, on_result = std::move(on_result)](std::decay_t<Result>& result) {
        on_result(result);
        schedule_run();
      },
      [](const caf::error&) {});
  }

  std::shared_ptr<const node_context> node_;
  std::shared_ptr<const wiring> actors_;
  caf::actor timer_proxy_;
  bool is_run_scheduled_ = false;
  bool has_stopped_ = false;
  instant alarm_at_ = never;
};

} // namespace althing::detail
