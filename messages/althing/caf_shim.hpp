#pragma once

// The only file that knows which CAF it is built against: 0.17.6 or 1.x.

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/binary_deserializer.hpp>
#include <caf/binary_serializer.hpp>
#include <caf/config.hpp>
#include <caf/error.hpp>
#include <caf/expected.hpp>
#include <caf/message_handler.hpp>
#include <caf/scheduled_actor.hpp>
#include <caf/send.hpp>
#include <caf/type_id.hpp>
#include <caf/typed_actor.hpp>

#include <functional>
#include <map>
#include <optional>
#include <type_traits>
#include <utility>

#if CAF_MAJOR_VERSION == 0

#  include <caf/meta/load_callback.hpp>
#  include <caf/meta/type_name.hpp>
#  include <caf/monitorable_actor.hpp>
#  include <caf/replies_to.hpp>

#  define ALTHING_ERROR_CODE_ENUM(type) CAF_ERROR_CODE_ENUM(type, "althing")

/// Makes a struct serializable. Name each field as `x.field`.
#  define ALTHING_INSPECT(type, ...)                                           \
    template <class Inspector>                                                 \
    typename Inspector::result_type inspect(Inspector& f,                      \
                                            [[maybe_unused]] type& x) {        \
      return ::althing::shim::inspect_fields(f, #type __VA_OPT__(, )           \
                                                  __VA_ARGS__);                \
    }

#  define ALTHING_INSPECT_ENUM(type)

/// For a type with Protobuf's `SerializeAsString` and `ParseFromString`.
#  define ALTHING_INSPECT_AS_BYTES(type)                                       \
    template <class Inspector>                                                 \
    typename Inspector::result_type inspect(Inspector& f, type& x) {           \
      auto bytes = x.SerializeAsString();                                      \
      return f(caf::meta::type_name(#type), bytes,                             \
               caf::meta::load_callback([&] {                                  \
                 return x.ParseFromString(bytes)                               \
                          ? caf::error{}                                       \
                          : caf::error{caf::sec::runtime_error};               \
               }));                                                            \
    }

namespace althing::shim {

/// This CAF cannot serialize a `std::optional` by itself.
template <class T>
struct optional_field {
  std::optional<T>& target;
};

template <class Inspector, class T>
typename Inspector::result_type inspect(Inspector& f, optional_field<T>& x) {
  auto present = x.target.has_value();
  auto value = x.target.value_or(T{});
  return f(present, value, caf::meta::load_callback([&] {
             x.target = present ? std::optional<T>{value} : std::nullopt;
             return caf::error{};
           }));
}

template <class T>
T& as_field(T& x) {
  return x;
}

template <class T>
optional_field<T> as_field(std::optional<T>& x) {
  return {x};
}

template <class Inspector, class... Fields>
typename Inspector::result_type inspect_fields(Inspector& f, const char* name,
                                               Fields&... fields) {
  return [&f, name](auto&&... wrapped) {
    return f(caf::meta::type_name(name), wrapped...);
  }(as_field(fields)...);
}

/// One row of a typed actor's interface.
template <class Result, class Request>
using signature = std::conditional_t<
  std::is_void_v<Result>, caf::reacts_to<Request>,
  typename caf::replies_to<Request>::template with<Result>>;

/// What an actor is resumed on.
using execution_context = caf::execution_unit;

/// Runs on the given I/O thread as a broker does or, without one, as usual.
template <class Base>
class placed_actor : public Base {
public:
  placed_actor(caf::actor_config& config, execution_context* io_thread)
    : Base(config), io_thread_(io_thread) {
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

template <class Block>
void register_types(caf::actor_system_config& config) {
  config.add_message_types<Block>();
}

/// For types that never leave the process.
template <class Block>
void register_local_types() {
}

template <class Enum>
bool has_category(const caf::error& error) {
  return error.category() == caf::detail::error_factory<Enum>::category;
}

inline void use_sharing_scheduler(caf::actor_system_config& config,
                                  size_t threads) {
  config.set("scheduler.policy", caf::atom("sharing"));
  config.set("scheduler.max-threads", threads);
}

inline caf::error serialize(caf::actor_system& system, caf::message& message,
                            std::string& bytes) {
  std::vector<char> buffer;
  caf::binary_serializer sink{system, buffer};
  auto failure = sink(message);
  bytes.assign(buffer.data(), buffer.size());
  return failure;
}

inline caf::error deserialize(caf::actor_system& system,
                              const std::string& bytes, caf::message& message) {
  caf::binary_deserializer source{system, bytes.data(), bytes.size()};
  return source(message);
}

inline std::string render(caf::actor_system& system, const caf::error& error) {
  return system.render(error);
}

/// CAF would also complain on standard error of a type that it does not know.
inline bool knows_types_of(caf::actor_system& system,
                           const caf::message& message) {
  const auto& types = system.types();
  for (size_t i = 0; i < message.size(); ++i)
    if (types.portable_name(message.type(i)) == types.default_type_name())
      return false;
  return true;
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
#  include <caf/init_global_meta_objects.hpp>
#  include <caf/io/middleman.hpp>

#  define ALTHING_ERROR_CODE_ENUM(type) CAF_ERROR_CODE_ENUM(type)

#  define ALTHING_INSPECT(type, ...)                                           \
    template <class Inspector>                                                 \
    bool inspect(Inspector& f, type& x) {                                      \
      return ::althing::shim::inspect_fields(f, x __VA_OPT__(, ) __VA_ARGS__); \
    }

#  define ALTHING_INSPECT_ENUM(type)                                           \
    template <class Inspector>                                                 \
    bool inspect(Inspector& f, type& x) {                                      \
      return f.apply([&x] { return static_cast<uint8_t>(x); },                 \
                     [&x](uint8_t number) { x = static_cast<type>(number); }); \
    }

#  define ALTHING_INSPECT_AS_BYTES(type)                                       \
    template <class Inspector>                                                 \
    bool inspect(Inspector& f, type& x) {                                      \
      return f.apply(                                                          \
        [&x] { return x.SerializeAsString(); },                                \
        [&x](const std::string& bytes) { return x.ParseFromString(bytes); });  \
    }

namespace althing::shim {

template <class Inspector, class T, class... Fields>
bool inspect_fields(Inspector& f, T& x, Fields&... fields) {
  return f.object(x).fields(f.field("field", fields)...);
}

template <class Result, class Request>
using signature = caf::result<Result>(Request);

using execution_context = caf::scheduler;

template <class Base>
class placed_actor : public Base {
public:
  placed_actor(caf::actor_config& config, execution_context* io_thread)
    : Base(config), io_thread_(io_thread) {
  }

  using Base::enqueue;

  bool enqueue(caf::mailbox_element_ptr what, execution_context* on) override {
    return Base::enqueue(std::move(what),
                         io_thread_ != nullptr ? io_thread_ : on);
  }

  caf::resumable::subtype_t subtype() const noexcept override {
    return io_thread_ != nullptr ? caf::resumable::io_actor : Base::subtype();
  }

private:
  execution_context* io_thread_;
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
  caf::anon_mail(std::forward<Message>(message)).delay(delay).send(to);
}

template <class Handle, class Message>
void anon_send(const Handle& to, Message&& message) {
  caf::anon_mail(std::forward<Message>(message)).send(to);
}

template <class Self, class Handle, class Timeout, class Message>
auto request(Self* self, const Handle& to, Timeout timeout, Message&& message) {
  return self->mail(std::forward<Message>(message)).request(to, timeout);
}

template <class Block>
void register_local_types() {
  caf::init_global_meta_objects<Block>();
}

template <class Block>
void register_types(caf::actor_system_config&) {
  caf::core::init_global_meta_objects();
  caf::io::middleman::init_global_meta_objects();
  caf::init_global_meta_objects<Block>();
}

template <class Enum>
bool has_category(const caf::error& error) {
  return error.category() == caf::type_id_v<Enum>;
}

inline void use_sharing_scheduler(caf::actor_system_config& config,
                                  size_t threads) {
  config.set("caf.scheduler.policy", "sharing");
  config.set("caf.scheduler.max-threads", threads);
}

inline caf::error serialize(caf::actor_system& system, caf::message& message,
                            std::string& bytes) {
  caf::byte_buffer buffer;
  caf::binary_serializer sink{system, buffer};
  if (!sink.apply(message))
    return sink.get_error() ? sink.get_error() : caf::sec::runtime_error;
  bytes.assign(reinterpret_cast<const char*>(buffer.data()), buffer.size());
  return {};
}

inline caf::error deserialize(caf::actor_system& system,
                              const std::string& bytes, caf::message& message) {
  caf::binary_deserializer source{system, bytes.data(), bytes.size()};
  if (!source.apply(message))
    return source.get_error() ? source.get_error() : caf::sec::runtime_error;
  return {};
}

inline std::string render(caf::actor_system&, const caf::error& error) {
  return to_string(error);
}

inline bool knows_types_of(caf::actor_system&, const caf::message&) {
  return true;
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

class monitors {
public:
  explicit monitors(caf::scheduled_actor* self) : self_(self) {
  }

  void add(const caf::actor& whom, uint64_t key,
           std::function<void(const caf::error&)> down) {
    remove(whom, key);
    auto id = std::pair{whom.address(), key};
    active_[id]
      = self_->monitor(whom, [this, id, down](const caf::error& reason) {
          auto callback = down;
          active_.erase(id);
          callback(reason);
        });
  }

  void remove(const caf::actor& whom, uint64_t key) {
    if (auto node = active_.extract({whom.address(), key}))
      node.mapped().dispose();
  }

private:
  caf::scheduled_actor* self_;
  std::map<std::pair<caf::actor_addr, uint64_t>, caf::disposable> active_;
};

} // namespace althing::shim

#endif

// Defined only for the library that simulates clusters.
#if defined(ALTHING_WITH_VIRTUAL_TIME) && CAF_MAJOR_VERSION == 0

#  include <caf/scheduler/test_coordinator.hpp>

namespace althing::shim {

/// An actor system that runs nothing, and lets no time pass, unless told to.
class manual_system {
public:
  using time_point = caf::actor_clock::time_point;

  explicit manual_system(caf::actor_system_config& config)
    : system_(config.set("scheduler.policy", caf::atom("testing"))),
      scheduler_(
        dynamic_cast<caf::scheduler::test_coordinator&>(system_.scheduler())) {
    system_.await_actors_before_shutdown(false);
  }

  ~manual_system() {
    scheduler_.clock().cancel_all();
  }

  caf::actor_system& get() {
    return system_;
  }

  time_point now() {
    return scheduler_.clock().now();
  }

  /// When the next delayed message or timeout is due.
  time_point next_timeout() {
    const auto& schedule = scheduler_.clock().schedule();
    return schedule.empty() ? time_point::max() : schedule.begin()->first;
  }

  void advance_to(time_point time) {
    scheduler_.advance_time(std::max(time, now()) - now());
  }

  size_t ready_actors() const {
    return scheduler_.jobs.size();
  }

  caf::scheduled_actor& ready(size_t index) const {
    return static_cast<caf::scheduled_actor&>(*scheduler_.jobs[index]);
  }

  /// What the actor will handle next, to be read like a message; or null.
  static const auto* peek(caf::scheduled_actor& actor) {
    auto* next = actor.peek_at_next_mailbox_element();
    return next != nullptr ? &std::as_const(next->content()) : nullptr;
  }

  /// Lets one actor handle one message.
  void run_ready(size_t index) {
    std::swap(scheduler_.jobs[0], scheduler_.jobs[index]);
    scheduler_.try_run_once();
  }

private:
  caf::actor_system system_;
  caf::scheduler::test_coordinator& scheduler_;
};

} // namespace althing::shim

#endif
