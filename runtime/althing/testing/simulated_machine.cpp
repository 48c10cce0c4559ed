#include "althing/testing/simulated_machine.hpp"

#include "althing/detail/check.hpp"
#include "althing/transport/transport_shell.hpp"

namespace althing::testing {

using namespace detail;

namespace {

using executor_actor = blocking_actor::extend<takes<alarm>>;

using socket_actor
  = transport_actor::extend<takes<alarm>, takes<blocking_task>>;

} // namespace

class simulated_machine::clock : public environment {
public:
  explicit clock(simulated_machine& machine) : machine_(machine) {
  }

  instant now() override {
    return machine_.system_.now();
  }

  instant boot_time() override {
    return now() + machine_.time_asleep;
  }

  uint64_t random() override {
    return machine_.random_.next();
  }

private:
  simulated_machine& machine_;
};

/// Runs each task after a random delay, in order.
class simulated_machine::executor : public executor_actor::base {
public:
  executor(caf::actor_config& config, simulated_machine* machine)
    : executor_actor::base(config), machine_(*machine) {
    fail_on_exceptions(*this);
  }

  behavior_type make_behavior() override {
    return {
      [this](blocking_task& task) {
        if (tasks_.empty())
          wait();
        auto promise = make_response_promise<empty_result>();
        tasks_.emplace_back(std::move(task), promise);
        return promise;
      },
      [this](alarm) {
        if (!machine_.is_disk_hung) {
          tasks_.front().first.run();
          tasks_.front().second.deliver(empty_result{});
          tasks_.pop_front();
        }
        if (!tasks_.empty())
          wait();
      },
    };
  }

  void on_exit() override {
    tasks_.clear();
  }

private:
  void wait() {
    auto delay
      = machine_.is_disk_hung ? 10ms : machine_.random_.between(100us, 2ms);
    shim::delayed_send(this, caf::actor_cast<executor_actor>(this), delay,
                       alarm{});
  }

  simulated_machine& machine_;
  std::deque<
    std::pair<blocking_task, caf::typed_response_promise<empty_result>>>
    tasks_;
};

class simulated_machine::transport
  : public transport_shell<socket_actor::base> {
public:
  transport(caf::actor_config& config, actor_setup setup,
            const transport_plan& plan, simulated_machine* machine)
    : transport_shell(config, std::move(setup), plan), machine_(*machine),
      process_(machine->process_) {
  }

  behavior_type make_behavior() override {
    if (is_plugged_in())
      machine_.network_.attach(
        {machine_.name_, machine_.address_,
         [this] {
           auto id = node().new_link_id();
           later([this, id] { lines().on_accepted(id); });
           return id;
         },
         [this](link_id id, const std::string& bytes) {
           later([this, id, bytes] { lines().on_bytes(id, bytes); });
         },
         [this](link_id id) { later([this, id] { lines().on_closed(id); }); }});
    return behavior_with([](const blocking_task& event) { event.run(); });
  }

private:
  void later(std::function<void()> event) {
    shim::anon_send(handle(), blocking_task{std::move(event)});
  }

  bool is_plugged_in() const {
    return process_ == machine_.process_;
  }

  void stop() override {
    if (is_plugged_in())
      machine_.network_.detach(machine_.name_);
    transport_shell::stop();
  }

  void connect(link_id id, const std::string& address,
               std::string first_bytes) override {
    if (is_plugged_in())
      machine_.network_.connect(machine_.name_, id, address);
    transmit(id, first_bytes);
  }

  size_t transmit(link_id id, std::string_view bytes) override {
    if (is_plugged_in())
      machine_.network_.send(machine_.name_, id, bytes);
    return 0;
  }

  void disconnect(link_id id) override {
    if (is_plugged_in())
      machine_.network_.close(machine_.name_, id);
  }

  /// No time passes while a mailbox holds anything, so nothing can pile up.
  void set_reading(link_id, bool) override {
  }

  simulated_machine& machine_;
  uint64_t process_;
};

void simulated_machine::unplug() {
  ++process_;
  network_.detach(name_);
  disk.kill_process();
}

std::shared_ptr<environment> simulated_machine::make_environment() {
  return std::make_shared<clock>(*this);
}

std::shared_ptr<storage::directory>
simulated_machine::open_directory(const std::string&) {
  return disk.open();
}

host_port simulated_machine::listen(const host_port& address) {
  address_ = address.text();
  if (network_.is_listening(address_))
    throw fatal_error{"cannot listen on " + address_ + ": it is in use"};
  return address;
}

blocking_actor simulated_machine::spawn_executor() {
  return system().spawn<executor>(this);
}

std::vector<caf::actor>
simulated_machine::spawn_transport(actor_setup setup,
                                   const transport_plan& plan) {
  return {caf::actor_cast<caf::actor>(
    system().spawn<transport>(std::move(setup), plan, this))};
}

} // namespace althing::testing
