#pragma once

#include "althing/host/assembly.hpp"
#include "althing/testing/simulated_machine.hpp"

#include <sstream>

namespace althing::testing {

/// Runs the real actors of any number of nodes and clients on one thread, in
/// virtual time. The seed decides every order and delay, so it replays exactly.
class simulation {
public:
  explicit simulation(uint64_t seed);

  simulation(const simulation&) = delete;
  simulation& operator=(const simulation&) = delete;

  ~simulation();

  /// For nodes started from now on.
  detail::node_tuning tuning;

  static std::string address_of(const std::string& name);

  /// Fills in the directory, the logger and, unless it is changed, the address.
  caf::error start(node_options options);

  /// With the options of its last start.
  caf::error restart(const std::string& name);

  caf::error start_client(const std::string& name,
                          const std::vector<std::string>& nodes);

  /// Begins a clean stop.
  void stop(const std::string& name);

  /// Like `kill -9`.
  void kill(const std::string& name);

  /// Like `kill`, and unsynced writes are torn or lost.
  void power_off(const std::string& name);

  /// Like SIGSTOP.
  void pause(const std::string& name);

  void resume(const std::string& name);

  /// Cuts the node off from all others, both ways.
  void isolate(const std::string& name);

  bool is_running(const std::string& name) const;

  /// Why the node stopped by itself, if it did.
  const caf::error& failure_of(const std::string& name) const;

  const detail::assembly& operator[](const std::string& name) const;

  simulated_machine& machine(const std::string& name);

  void run_for(timespan span);

  /// Returns whether the condition came true in time.
  bool run_until(const std::function<bool()>& condition, timespan limit);

  detail::instant now() {
    return system_.now();
  }

  caf::actor_system& system() {
    return system_.get();
  }

  testing::network& network() {
    return network_;
  }

  seeded_random& random() {
    return random_;
  }

  /// What all nodes have logged.
  std::string log() const {
    return log_.str();
  }

private:
  struct process {
    std::unique_ptr<simulated_machine> machine;
    node_options options;
    detail::assembly::pointer running;
    caf::error failure;
  };

  template <class Start>
  caf::error launch(const std::string& name, Start start);

  bool run_one_actor();

  /// Gives the actors from this id on, which are new, to the process.
  void adopt(caf::actor_id first, const std::string& name);

  seeded_random random_;
  std::ostringstream log_;
  std::shared_ptr<spdlog::logger> logger_;
  testing::network network_;
  std::map<std::string, process> processes_;
  /// An actor belongs to the process whose actor spawned it.
  std::map<caf::actor_id, std::string> owners_;
  std::set<std::string> paused_;
  caf::actor_system_config config_;
  // Last, so that it ends the actors while all that they use still exists.
  shim::manual_system system_;
};

} // namespace althing::testing
