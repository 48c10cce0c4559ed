#include "althing/transport/broker.hpp"

#include "althing/system/acceptor.hpp"
#include "althing/system/background_tasks.hpp"
#include "althing/transport/transport_shell.hpp"

#include <caf/io/middleman.hpp>
#include <caf/io/typed_broker.hpp>

namespace althing::detail {

namespace {

namespace io = caf::io;

using broker_actor = transport_actor::extend<
  takes<alarm>, takes<blocking_task>, takes<io::new_data_msg>,
  takes<io::data_transferred_msg>, takes<io::connection_closed_msg>>;

class broker
  : public transport_shell<shim::mended_broker<broker_actor::broker_base>> {
public:
  broker(caf::actor_config& config, actor_setup setup,
         const transport_plan& plan, listener sockets)
    : transport_shell(config, std::move(setup), plan),
      listener_(std::move(sockets)) {
  }

  behavior_type make_behavior() override {
    return behavior_with(
      [](const blocking_task& accepted) { accepted.run(); },
      [this](const io::new_data_msg& x) {
        auto id = id_of(x.handle);
        if (auto found = sockets_.find(id); found != sockets_.end())
          expect(found->second, x.buf.size() * 4);
        all_connections().on_bytes(
          id, {reinterpret_cast<const char*>(x.buf.data()), x.buf.size()});
      },
      [this](const io::data_transferred_msg& x) {
        auto id = id_of(x.handle);
        if (auto found = sockets_.find(id); found != sockets_.end())
          found->second.unsent = x.remaining;
        all_connections().on_sent(id, x.remaining);
      },
      [this](const io::connection_closed_msg& x) {
        auto id = id_of(x.handle);
        ids_.erase(x.handle);
        auto gone = sockets_.extract(id);
        // A connection that was made has at least taken the hello.
        all_connections().on_closed(id, gone && gone.mapped().unsent > 0
                                          ? dial_failure::refused
                                          : dial_failure::closed);
      });
  }

private:
  static constexpr size_t min_read = limits::kib;
  static constexpr size_t max_read = 64 * limits::kib;
  /// After this, the addresses that a name had before are good enough.
  static constexpr timespan lookup_patience = 200ms;
  static constexpr size_t max_hosts = 16'384;

  struct socket {
    /// Invalid while the host name is being looked up.
    io::connection_handle handle;
    size_t unsent = 0;
    size_t read_size = 0;
  };

  struct lookup_wait {
    std::string address;
    std::string first_bytes;
    instant patient_until;
  };

  instant run() override {
    if (!listener_.sockets.empty())
      start_accepting();
    for (auto [id, cause] : std::exchange(failed_, {}))
      all_connections().on_closed(id, cause);
    // CAF ignores a `trigger` that follows a `halt` within one turn of its
    // loop.
    for (auto id : std::exchange(resumed_, {}))
      if (auto found = sockets_.find(id); found != sockets_.end())
        trigger(found->second.handle);
    auto due = transport_shell::run();
    return std::min(due, end_long_waits());
  }

  void start_accepting() {
    acceptor_.emplace(
      std::exchange(listener_, {}),
      [this, self = handle()](const std::shared_ptr<descriptor>& accepted) {
        shim::anon_send(self, blocking_task{[this, accepted] {
                          auto id = node().new_link_id();
                          attach_socket(id, add_scribe(accepted->release()));
                          all_connections().on_accepted(id);
                        }});
      });
  }

  void stop() override {
    acceptor_.reset();
    while (!sockets_.empty())
      disconnect(sockets_.begin()->first);
    listener_.sockets.clear();
    lookups_.reset();
    transport_shell::stop();
  }

  void connect(link_id id, const std::string& address,
               std::string first_bytes) override {
    sockets_.try_emplace(id);
    auto target = parse_address(address).value_or(host_port{});
    if (auto numeric = resolve(target, true); !numeric.empty()) {
      connect_to(id, address, numeric, first_bytes);
      return;
    }
    waits_[id]
      = {address, std::move(first_bytes), node().now() + lookup_patience};
    schedule_run();
    lookups_->start(address, [this, address, target] {
      return [this, address, found = resolve(target)] {
        shim::anon_send(handle(), blocking_task{[this, address, found] {
                          on_resolved(address, found);
                        }});
      };
    });
  }

  void on_resolved(const std::string& address,
                   const std::vector<socket_address>& found) {
    if (resolved_.size() > max_hosts)
      resolved_.clear();
    // While the name server is down, the old addresses are likely to hold.
    auto& known = resolved_[address];
    if (!found.empty())
      known = found;
    std::erase_if(waits_, [&](const auto& x) {
      if (x.second.address == address)
        connect_to(x.first, address, known, x.second.first_bytes);
      return x.second.address == address;
    });
  }

  /// Says when to call it again.
  instant end_long_waits() {
    auto next = never;
    std::erase_if(waits_, [&](const auto& x) {
      const auto& [address, first_bytes, patient_until] = x.second;
      auto known = resolved_.find(address);
      if (known == resolved_.end())
        return false;
      if (node().now() < patient_until) {
        next = std::min(next, patient_until);
        return false;
      }
      connect_to(x.first, address, known->second, first_bytes);
      return true;
    });
    return next;
  }

  void connect_to(link_id id, const std::string& address,
                  const std::vector<socket_address>& found,
                  std::string_view first_bytes) {
    descriptor fd;
    // Each attempt takes the next of a host's addresses.
    if (attempts_.size() > max_hosts)
      attempts_.clear();
    if (!found.empty())
      fd = start_connecting(found[attempts_[address]++ % found.size()]);
    if (!fd) {
      sockets_.erase(id);
      failed_.emplace_back(id, found.empty() ? dial_failure::unresolved
                                             : dial_failure::refused);
      schedule_run();
      return;
    }
    attach_socket(id, add_scribe(fd.release()));
    transmit(id, first_bytes);
  }

  void attach_socket(link_id id, io::connection_handle handle) {
    sockets_[id].handle = handle;
    ids_[handle] = id;
    ack_writes(handle, true);
    expect(sockets_[id], min_read);
  }

  /// CAF fills the buffer with zeros before each read, so a quiet connection
  /// gets a small one. It shrinks slowly, as short frames come between long.
  void expect(socket& at, size_t bytes) {
    at.read_size
      = std::clamp(std::max(bytes, at.read_size / 4 * 3), min_read, max_read);
    configure_read(at.handle, io::receive_policy::at_most(at.read_size));
  }

  size_t transmit(link_id id, std::string_view bytes) override {
    auto found = sockets_.find(id);
    if (found == sockets_.end())
      return 0;
    auto handle = found->second.handle;
    auto& unsent = found->second.unsent;
    // CAF would first wait for the socket to be reported as writable, which
    // costs three more system calls.
    if (unsent == 0) {
      auto sent = ::send(fd_of(handle), bytes.data(), bytes.size(),
                         MSG_NOSIGNAL | MSG_DONTWAIT);
      bytes.remove_prefix(static_cast<size_t>(std::max<ssize_t>(sent, 0)));
    }
    if (!bytes.empty()) {
      write(handle, bytes.size(), bytes.data());
      flush(handle);
      unsent += bytes.size();
    }
    return unsent;
  }

  void disconnect(link_id id) override {
    waits_.erase(id);
    auto removed = sockets_.extract(id);
    if (!removed || ids_.erase(removed.mapped().handle) == 0)
      return;
    // CAF would keep the descriptor while data waits for a stopped peer.
    ::shutdown(fd_of(removed.mapped().handle), SHUT_RDWR);
    // It also keeps one for good that is closed in the turn of its loop in
    // which reading began.
    if (auto scribe = take(removed.mapped().handle)) {
      scribe->set_parent(nullptr);
      backend().post([scribe] { scribe->graceful_shutdown(); });
    }
  }

  void set_reading(link_id id, bool enabled) override {
    if (enabled) {
      resumed_.push_back(id);
      schedule_run();
    } else {
      halt(sockets_.at(id).handle);
    }
  }

  /// Handles are descriptor numbers, and are used again; link ids are not.
  link_id id_of(io::connection_handle handle) const {
    auto found = ids_.find(handle);
    return found == ids_.end() ? link_id{} : found->second;
  }

  static int fd_of(io::connection_handle handle) {
    return static_cast<int>(handle.id());
  }

  listener listener_;
  std::optional<acceptor> acceptor_;
  std::optional<background_tasks> lookups_{std::in_place};
  std::map<link_id, lookup_wait> waits_;
  std::map<std::string, std::vector<socket_address>> resolved_;
  std::map<link_id, socket> sockets_;
  std::map<io::connection_handle, link_id> ids_;
  std::map<std::string, size_t> attempts_;
  std::vector<std::pair<link_id, dial_failure>> failed_;
  std::vector<link_id> resumed_;
};

} // namespace

transport_actor spawn_broker(caf::actor_system& system, actor_setup setup,
                             const transport_plan& plan, listener sockets) {
  caf::actor_config config{&system.middleman().backend()};
  return system.spawn_class<broker, caf::no_spawn_options>(
    config, std::move(setup), plan, std::move(sockets));
}

} // namespace althing::detail
