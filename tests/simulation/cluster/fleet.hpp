#pragma once

#include "simulation/cluster/workload.hpp"

namespace althing::simulator {

/// The processes of a run with their users. Like a service manager it restarts
/// what has ended, and it checks that no node stops without a reason.
class fleet {
public:
  enum class role : uint8_t {
    voter,
    worker,
    client,
  };

  /// Voters are n1, n2 and so on, up to this.
  static constexpr size_t max_voter_names = 8;

  struct process {
    fleet::role role = role::client;
    /// Rises with each start, so that the end of a fault finds its victim or
    /// not.
    uint64_t start = 0;
    /// Lists of voters up to this mean an earlier one of the same name.
    revision added_at{};
    bool is_stopping = false;
    /// What it may stop for, or refuse to start for.
    bool has_bad_disk = false;
    bool may_be_damaged = false;
    bool may_be_removed = false;
    /// It has said so.
    bool is_damaged = false;
    bool is_retired = false;
    std::vector<user_ptr> users{};
    /// Of the release that its next start runs, and of the one that ran last.
    cluster_level installed{};
    cluster_level running{};
  };

  explicit fleet(stage& run);

  fleet(const fleet&) = delete;
  fleet& operator=(const fleet&) = delete;

  ~fleet();

  process& operator[](const std::string& name) {
    return processes_.at(name);
  }

  /// Of all that are not retired.
  std::vector<std::string> names() const;

  std::vector<std::string> names(role wanted) const;

  /// On an empty disk.
  void add_voter(const std::string& name);

  /// Ends the process for good, though its name may be used again.
  void retire(const std::string& name);

  void crash(const std::string& name, bool loses_power, timespan downtime);

  void stop(const std::string& name, timespan downtime);

  /// Starts it unless it runs or is retired, and tries again if it must.
  void revive(const std::string& name);

  /// Once the faults have ended: what is not yet as it should be, or nothing.
  std::string unfinished() const;

  /// The workloads' own checks.
  void check() const;

private:
  void add(const std::string& name, role kind, node_options options);
  void choose_release(const std::string& name);
  void on_started(const std::string& name, const caf::error& refusal);
  void on_failure(const std::string& name, const caf::error& reason);
  void drop_users(const std::string& name);
  std::string unfinished_membership() const;

  stage& run_;
  std::vector<std::unique_ptr<workload>> workloads_;
  std::map<std::string, process> processes_;
  std::vector<std::string> voter_names_;
};

} // namespace althing::simulator
