#pragma once

// Actors, and sending to them, on CAF 0.17.6 and 1.x.

#include "althing/shim/types.hpp"

#include <caf/scheduled_actor.hpp>

#include <functional>
#include <map>

namespace althing::shim {

using detail::signature;

using end_handler = std::function<void(const caf::error&)>;

} // namespace althing::shim

#if CAF_MAJOR_VERSION == 0

#  include <caf/monitorable_actor.hpp>
#  include <caf/scheduler/abstract_coordinator.hpp>

namespace althing::shim {

/// Handlers that are not checked against the interface of `Behavior`.
template <class Behavior>
Behavior unchecked(caf::message_handler handlers) {
  return {typename Behavior::unsafe_init{}, std::move(handlers)};
}

/// What an actor is resumed on.
using execution_context = caf::execution_unit;

/// Takes the actors that are placed on it. Any other that they wake goes to the
/// scheduler.
class own_context : public execution_context {
public:
  explicit own_context(caf::actor_system& system) : execution_unit(&system) {
  }

  void exec_later(caf::resumable* job) override {
    if (job->subtype() == caf::resumable::io_actor)
      take(job);
    else
      system().scheduler().enqueue(job);
  }

protected:
  /// From any thread, with one reference to the job.
  virtual void take(caf::resumable* job) = 0;
};

/// Runs on the given thread as a broker does or, without one, as usual.
template <class Base>
class placed_actor : public Base {
public:
  placed_actor(caf::actor_config& config, execution_context* io_thread)
    : Base(config), io_thread_(io_thread) {
  }

  void launch(execution_context* on, bool is_lazy, bool is_hidden) override {
    Base::launch(io_thread_ != nullptr ? io_thread_ : on, is_lazy, is_hidden);
  }

  using Base::enqueue;

  void enqueue(caf::mailbox_element_ptr what, execution_context* on) override {
    Base::enqueue(std::move(what), io_thread_ != nullptr ? io_thread_ : on);
  }

  caf::resumable::subtype_t subtype() const override {
    return io_thread_ != nullptr ? caf::resumable::io_actor : Base::subtype();
  }

private:
  execution_context* io_thread_;
};

/// Calls back once the actor's `on_exit` has returned. Only one may wait so for
/// an actor, and must begin to before that can end.
inline void after_exit(const caf::actor& whom, end_handler then) {
  whom->attach_functor(std::move(then));
}

inline bool has_ended(const caf::abstract_actor& actor) {
  return actor.getf(caf::abstract_actor::is_cleaned_up_flag);
}

/// This CAF leaves a broker's mailbox open and full, so a message that the
/// broker has sent to itself would keep it in memory for good.
template <class Base>
class mended_broker : public Base {
public:
  using Base::Base;

  bool cleanup(caf::error&& reason, execution_context* host) override {
    this->close_all();
    // NOLINTNEXTLINE(bugprone-parent-virtual-call)
    return caf::scheduled_actor::cleanup(std::move(reason), host);
  }
};

template <class Self, class Handle, class Message>
void send(Self* self, const Handle& to, Message&& message) {
  self->send(to, std::forward<Message>(message));
}

template <class Self, class Handle, class Message>
void delayed_send(Self* self, const Handle& to, caf::timespan delay,
                  Message&& message) {
  self->delayed_send(to, delay, std::forward<Message>(message));
}

template <class Handle, class Message>
void delayed_anon_send(const Handle& to, caf::timespan delay,
                       Message&& message) {
  caf::delayed_anon_send(to, delay, std::forward<Message>(message));
}

/// Sends without a sender, so that no error can come back.
template <class Handle, class Message>
void anon_send(const Handle& to, Message&& message) {
  caf::anon_send(to, std::forward<Message>(message));
}

template <class Self, class Handle, class Timeout, class Message>
auto request(Self* self, const Handle& to, Timeout timeout, Message&& message) {
  return self->request(to, timeout, std::forward<Message>(message));
}

inline void enqueue(const caf::strong_actor_ptr& to,
                    caf::strong_actor_ptr sender, caf::message_id id,
                    caf::message content) {
  to->enqueue(std::move(sender), id, std::move(content), nullptr);
}

/// The base of an actor without a mailbox, which acts on its sender's thread.
class inline_actor : public caf::monitorable_actor {
public:
  explicit inline_actor(caf::actor_config& config) : monitorable_actor(config) {
  }

  void enqueue(caf::mailbox_element_ptr what, caf::execution_unit*) override {
    receive(std::move(what->sender), what->mid,
            what->move_content_to_message());
  }

protected:
  virtual void receive(caf::strong_actor_ptr sender, caf::message_id id,
                       caf::message content)
    = 0;
};

/// Calls back, inside the owning actor, when other actors terminate.
class monitors {
public:
  explicit monitors(caf::scheduled_actor* self) : self_(self) {
    self->set_down_handler([this](caf::down_msg& down) {
      if (auto node = callbacks_.extract(down.source))
        for (auto& [key, callback] : node.mapped())
          callback(down.reason);
    });
  }

  /// `key` tells several monitors of one actor apart.
  void add(const caf::actor& whom, uint64_t key,
           std::function<void(const caf::error&)> down) {
    auto& callbacks = callbacks_[whom.address()];
    if (callbacks.empty())
      self_->monitor(whom);
    callbacks[key] = std::move(down);
  }

  void remove(const caf::actor& whom, uint64_t key) {
    auto found = callbacks_.find(whom.address());
    if (found == callbacks_.end())
      return;
    found->second.erase(key);
    if (found->second.empty()) {
      callbacks_.erase(found);
      self_->demonitor(whom);
    }
  }

private:
  caf::scheduled_actor* self_;
  std::map<caf::actor_addr,
           std::map<uint64_t, std::function<void(const caf::error&)>>>
    callbacks_;
};

} // namespace althing::shim

#else

#  include <caf/anon_mail.hpp>
#  include <caf/dynamically_typed.hpp>
#  include <caf/event_based_mail.hpp>
#  include <caf/scheduler.hpp>
// caf/io/typed_broker.hpp needs it, and does not include it.
#  include <caf/log/io.hpp>

namespace althing::shim {

template <class Behavior>
Behavior unchecked(caf::message_handler handlers) {
  return {caf::unsafe_behavior_init, std::move(handlers)};
}

using execution_context = caf::scheduler;

class own_context : public execution_context {
public:
  explicit own_context(caf::actor_system& system) : system_(system) {
  }

  void schedule(caf::resumable* job) override {
    if (job->subtype() == caf::resumable::io_actor)
      take(job);
    else
      system_.scheduler().schedule(job);
  }

  void delay(caf::resumable* job) override {
    schedule(job);
  }

  void start() override {
  }

  void stop() override {
  }

protected:
  virtual void take(caf::resumable* job) = 0;

private:
  caf::actor_system& system_;
};

/// This CAF calls what is attached to an actor before its `on_exit`.
struct exit_hook {
  end_handler after_exit;
};

template <class Base>
class placed_actor : public Base, public exit_hook {
public:
  placed_actor(caf::actor_config& config, execution_context* io_thread)
    : Base(config), io_thread_(io_thread) {
  }

  void launch(execution_context* on, bool is_lazy, bool is_hidden) override {
    Base::launch(io_thread_ != nullptr ? io_thread_ : on, is_lazy, is_hidden);
  }

  using Base::enqueue;

  bool enqueue(caf::mailbox_element_ptr what, execution_context* on) override {
    return Base::enqueue(std::move(what),
                         io_thread_ != nullptr ? io_thread_ : on);
  }

  caf::resumable::subtype_t subtype() const noexcept override {
    return io_thread_ != nullptr ? caf::resumable::io_actor : Base::subtype();
  }

protected:
  void on_cleanup(const caf::error& reason) override {
    Base::on_cleanup(reason);
    if (auto then = std::exchange(after_exit, nullptr))
      then(reason);
  }

private:
  execution_context* io_thread_;
};

inline void after_exit(const caf::actor& whom, end_handler then) {
  auto* actor = caf::actor_cast<caf::abstract_actor*>(whom);
  if (auto* hook = dynamic_cast<exit_hook*>(actor))
    hook->after_exit = std::move(then);
  else
    actor->attach_functor(std::move(then));
}

inline bool has_ended(const caf::abstract_actor& actor) {
  return actor.getf(caf::abstract_actor::is_terminated_flag);
}

/// This CAF's typed broker has only the calls that are deprecated.
template <class Base>
class mended_broker : public Base {
public:
  using Base::Base;

  template <class Message>
  auto mail(Message&& message) {
    return caf::event_based_mail(caf::dynamically_typed{}, this,
                                 std::forward<Message>(message));
  }
};

template <class Self, class Handle, class Message>
void send(Self* self, const Handle& to, Message&& message) {
  self->mail(std::forward<Message>(message)).send(to);
}

template <class Self, class Handle, class Message>
void delayed_send(Self* self, const Handle& to, caf::timespan delay,
                  Message&& message) {
  self->mail(std::forward<Message>(message)).delay(delay).send(to);
}

template <class Handle, class Message>
void delayed_anon_send(const Handle& to, caf::timespan delay,
                       Message&& message) {
  // Its `delay` would start from the real time, even on a virtual clock.
  auto due = to.home_system().clock().now() + delay;
  caf::anon_mail(std::forward<Message>(message)).schedule(due).send(to);
}

template <class Handle, class Message>
void anon_send(const Handle& to, Message&& message) {
  caf::anon_mail(std::forward<Message>(message)).send(to);
}

template <class Self, class Handle, class Timeout, class Message>
auto request(Self* self, const Handle& to, Timeout timeout, Message&& message) {
  return self->mail(std::forward<Message>(message)).request(to, timeout);
}

inline void enqueue(const caf::strong_actor_ptr& to,
                    caf::strong_actor_ptr sender, caf::message_id id,
                    caf::message content) {
  to->enqueue(
    caf::make_mailbox_element(std::move(sender), id, std::move(content)),
    nullptr);
}

class inline_actor : public caf::abstract_actor {
public:
  explicit inline_actor(caf::actor_config& config) : abstract_actor(config) {
  }

  const char* name() const override {
    return "althing.handle";
  }

  /// `make_actor` calls it.
  void setup_metrics() {
  }

  bool enqueue(caf::mailbox_element_ptr what, caf::scheduler*) override {
    receive(std::move(what->sender), what->mid, std::move(what->payload));
    return true;
  }

protected:
  virtual void receive(caf::strong_actor_ptr sender, caf::message_id id,
                       caf::message content)
    = 0;

private:
  void force_close_mailbox() override {
  }
};

/// This CAF keeps a disposed monitor until its actor ends. So each actor is
/// monitored once, and for good.
class monitors {
public:
  explicit monitors(caf::scheduled_actor* self) : self_(self) {
  }

  void add(const caf::actor& whom, uint64_t key, end_handler down) {
    auto [at, is_new] = callbacks_.try_emplace(whom.address());
    at->second[key] = std::move(down);
    if (is_new)
      self_->monitor(whom, [this, id = at->first](const caf::error& reason) {
        auto ended = callbacks_.extract(id);
        for (auto& [each, callback] : ended.mapped())
          callback(reason);
      });
  }

  void remove(const caf::actor& whom, uint64_t key) {
    if (auto found = callbacks_.find(whom.address()); found != callbacks_.end())
      found->second.erase(key);
  }

private:
  caf::scheduled_actor* self_;
  std::map<caf::actor_addr, std::map<uint64_t, end_handler>> callbacks_;
};

} // namespace althing::shim

#endif
