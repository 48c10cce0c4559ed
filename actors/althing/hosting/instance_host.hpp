#pragma once

#include "althing/coordination/resuming_watch.hpp"
#include "althing/hosting/member_lease.hpp"
#include "althing/node/bounded_log.hpp"

#include <variant>

namespace althing::detail {

/// Runs the instances that are assigned to this member. One starts only with a
/// fresh token, and its place is vacated only once its actor is down.
class instance_host {
public:
  class runner {
  public:
    virtual ~runner() = default;

    /// Returns what the actor is known by, or why there is none.
    virtual std::variant<uint64_t, std::string>
    start(const pb::Job& job, uint64_t index, revision token) = 0;

    /// No message reaches it from here on. Both lead to `on_down`.
    virtual void ask_to_stop(uint64_t actor) = 0;
    virtual void kill(uint64_t actor) = 0;
  };

  instance_host(const node_context& node, caller& registry,
                const member_lease& lease, runner& actors)
    : node_(node), registry_(registry), lease_(lease), runner_(actors),
      changes_(node, registry, "instances have started or stopped"),
      crashes_(node, registry, "instances have crashed", true) {
  }

  /// The session is another, or is suspended, or no longer is.
  void on_lease();

  void on_down(uint64_t actor, const std::string& reason);

  /// Stops all instances, for good.
  void wind_down();

  bool has_actors() const {
    return !running_.empty();
  }

private:
  using name = std::pair<std::string, uint64_t>;

  struct instance {
    /// Empty unless it is assigned here.
    std::optional<pb::Assignment> assignment;
    /// Of the assignment's last change.
    revision assigned_at;
    /// Set while the registry has this member as the one that runs it.
    revision token;
    /// A write is under way. They go one at a time, so none overtakes another.
    bool is_busy = false;
    /// Still to be reported.
    std::optional<pb::ChangeInstance> news;
    uint64_t actor = 0;
    /// The job's id and generation, of the last start.
    std::pair<uint64_t, uint64_t> started_as;
    instant started_at;
    instant kill_at = never;
    instant start_at;
    timespan backoff{};
    caller::timer timer;
  };

  struct followed_job {
    std::shared_ptr<resuming_watch> task;
    pb::Job job;
  };

  void on_assignments(const pb::WatchBatch& batch);
  void follow(const std::string& path);
  void advance_all(const std::string& path);
  void advance(const name& which);
  void stop(const name& which, instance& target);
  void start(const name& which, instance& target, const pb::Job& job);
  void on_granted(const name& which, instance& target, revision token);
  void note_crash(const name& which, instance& target,
                  const std::string& reason);
  void write(const name& which, instance& target, pb::ChangeInstance change);
  void wake_at(const name& which, instance& target, instant due);
  void forget(const name& which);

  /// Null unless the instance should run here.
  const pb::Job* wanted_job(const name& which, const instance& target) const;

  const node_context& node_;
  caller& registry_;
  const member_lease& lease_;
  runner& runner_;
  bounded_log changes_;
  bounded_log crashes_;
  session_id session_;
  std::shared_ptr<resuming_watch> assignments_;
  std::map<std::string, followed_job> jobs_;
  std::map<name, instance> instances_;
  std::map<uint64_t, name> running_;
  bool is_winding_down_ = false;
};

} // namespace althing::detail
