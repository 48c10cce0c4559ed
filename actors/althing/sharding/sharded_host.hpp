#pragma once

#include "althing/hosting/member_lease.hpp"
#include "althing/locks.hpp"
#include "althing/sharding/responder.hpp"
#include "althing/sharding/shard_directory.hpp"

#include <deque>
#include <list>
#include <variant>

namespace althing::detail {

/// Runs one plain actor for each id of the shards that this member owns.
///
/// No store fences such an actor. So it runs only while the member's lease
/// holds, and a shard is released only once all its actors are down.
class sharded_host {
public:
  /// The part that needs CAF. It never calls back from within.
  class runner {
  public:
    virtual ~runner() = default;

    /// Returns the activation's id, or why there is none. Leads to `on_down`.
    virtual std::variant<uint64_t, std::string>
    start(const pb::EntityType& type, const std::string& id, fence right) = 0;

    /// Unless it is refused, this may lead to `on_answer`.
    virtual rejection deliver(uint64_t actor, uint64_t number,
                              pb::Payload& payload)
      = 0;

    /// It comes behind all that was delivered.
    virtual void ask_to_stop(uint64_t actor) = 0;

    virtual void kill(uint64_t actor) = 0;
  };

  sharded_host(const node_context& node, caller& registry, rpc_client& rpc,
               const shard_directory& directory, const member_lease& lease,
               runner& actors)
    : node_(node), registry_(registry), rpc_(rpc), directory_(directory),
      lease_(lease), runner_(actors) {
  }

  void declare(const std::string& type, timespan idle_time) {
    idle_times_[type] = idle_time;
  }

  /// The directory or the member's lease has changed.
  void on_change();

  void on_envelope(const link_ptr& from, pb::Letter& envelope,
                   instant deadline);

  void on_answer(uint64_t number, pb::Receipt&& response);

  void on_down(uint64_t actor);

  /// Stops all actors, and starts no more.
  void wind_down();

  bool has_actors() const {
    return !actors_.empty();
  }

  /// Says when to call it again, if nothing else happens.
  instant run();

  /// The node has stopped.
  void stop();

private:
  struct pending_envelope {
    pb::Send send;
    /// The shard's, as the sender knows it.
    uint64_t token = 0;
    instant deadline;
    responder to;
  };

  /// A type's name, and an id.
  using actor_name = std::pair<std::string, std::string>;

  struct hosted_actor {
    actor_name name;
    pb::ShardLease lease;
    instant used_at;
    size_t unanswered = 0;
    /// `never` until it is asked to stop.
    instant kill_at = never;
    /// They came while it was stopping, and are for its successor.
    std::list<pending_envelope> held{};
  };

  struct delivery {
    uint64_t actor = 0;
    instant deadline;
    responder to;
  };

  /// Null unless the shard is this member's under that token.
  const pb::EntityType::Shard* own_shard(const pb::ShardLease& lease) const;

  void dispatch(pending_envelope envelope);
  void deliver(uint64_t actor, pending_envelope& envelope);
  void stop_actor(uint64_t actor, hosted_actor& target, timespan grace);
  void tend(uint64_t actor);
  void release_shards();
  void end_deliveries(const std::function<bool(const delivery&)>& is_over);

  const node_context& node_;
  caller& registry_;
  rpc_client& rpc_;
  const shard_directory& directory_;
  const member_lease& lease_;
  runner& runner_;
  std::map<std::string, timespan> idle_times_;
  size_t backlog_ = 0;
  /// In the order of arrival. The first waits for the directory or the lease.
  std::deque<pending_envelope> arrived_;
  std::map<uint64_t, hosted_actor> actors_;
  std::map<actor_name, uint64_t> by_name_;
  /// How many actors run, by the type's id and the shard.
  std::map<std::pair<uint64_t, uint32_t>, size_t> populations_;
  /// When to look at an actor again.
  std::multimap<instant, uint64_t> agenda_;
  std::map<uint64_t, delivery> deliveries_;
  uint64_t last_delivery_ = 0;
  instant sweep_at_ = never;
  bool may_act_ = false;
  bool is_winding_down_ = false;
  bool must_release_ = false;
  bool is_releasing_ = false;
};

} // namespace althing::detail
