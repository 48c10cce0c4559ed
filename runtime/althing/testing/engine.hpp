#pragma once

#include "althing/host/assembly.hpp"
#include "althing/testing/simulated_machine.hpp"

namespace althing::testing {

class simulation;

/// What is inside a `simulation`: the processes, and the scheduler that runs
/// their actors. It is not installed, and only Althing's own tests reach for
/// it.
class engine {
public:
  /// Sees each actor just before its turn. The name of its process is empty if
  /// it has none.
  using observer
    = std::function<void(const std::string& process, caf::scheduled_actor&)>;

  using starter = std::function<caf::expected<detail::assembly::pointer>(
    simulated_machine&)>;

  static engine& of(const simulation& world);

  engine(uint64_t seed,
         const std::function<void(caf::actor_system_config&)>& configure);

  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;

  ~engine(); // NOLINT(bugprone-exception-escape)

  /// For nodes started from now on.
  detail::node_tuning tuning;

  observer observe;

  /// Gets each line of the log as it is written.
  std::function<void(std::string_view)> on_log;

  /// Ends what is left of an earlier run of the process, and starts another.
  caf::error launch(const std::string& name, const starter& start);

  /// The actors that `action` spawns belong to the process.
  void run_as(const std::string& name, const std::function<void()>& action);

  void kill(const std::string& name);

  void set_paused(const std::string& name, bool is_paused);

  bool is_paused(const std::string& name) const {
    return processes_.at(name).is_paused;
  }

  /// One of Althing's actors in the process gets no turn for a while, as if its
  /// thread had been kept waiting.
  void stall_an_actor(const std::string& name, timespan span);

  bool is_running(const std::string& name) const;

  std::vector<std::string> names() const;

  /// Of the last start. Throws if there was none.
  const detail::assembly::pointer& parts(const std::string& name) const;

  simulated_machine& machine(const std::string& name);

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

  /// Writes the virtual time before each line.
  const std::shared_ptr<spdlog::logger>& logger() const {
    return logger_;
  }

  const std::string& log() const {
    return log_;
  }

  /// Depends on every turn so far, and on its time.
  uint64_t digest() const {
    return digest_;
  }

private:
  struct process {
    std::string name;
    std::unique_ptr<simulated_machine> machine;
    detail::assembly::pointer running;
    /// Althing's own actors have the ids from `first` to `last`.
    caf::actor_id first = 0;
    caf::actor_id last = 0;
    /// The application's, once they have been seen.
    std::map<caf::actor_id, caf::actor_addr> guests;
    bool is_paused = false;
  };

  struct tenant {
    process* owner = nullptr;
    detail::instant stalled_until{};
    bool is_known = false;
  };

  process& find(const std::string& name);
  bool may_run(caf::actor_id id) const;
  bool run_one_actor();
  void meet(caf::scheduled_actor& actor);
  void adopt(caf::actor_id first, process& owner);
  void write_log(std::string_view name, std::string_view text);

  seeded_random random_;
  std::string log_;
  std::shared_ptr<spdlog::logger> logger_;
  testing::network network_;
  std::map<std::string, process> processes_;
  /// By id. An actor belongs to the process whose actor spawned it.
  std::vector<tenant> tenants_;
  std::set<detail::instant> stall_ends_;
  uint64_t digest_ = 0;
  caf::actor_system_config config_;
  // Last, so that it ends the actors while all that they use still exists.
  shim::manual_system system_;
};

} // namespace althing::testing
