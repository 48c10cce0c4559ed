#pragma once

#include "althing/mail/rpc_client.hpp"
#include "althing/sharding/shard_planner.hpp"

namespace althing::detail {

/// A failure detector for the members that host shards, or jobs with early
/// takeover. A wrong suspicion costs only a move, as the former owner is
/// fenced. So it decides long before a member's TTL would.
class host_detector {
public:
  /// `on_change` is called when a host's standing has changed.
  host_detector(const node_context& node, rpc_client& rpc,
                std::function<void()> on_change)
    : node_(node), rpc_(rpc), on_change_(std::move(on_change)) {
  }

  /// Probes these hosts from now on, and forgets all others.
  void follow(const std::map<session_id, pb::EntityHost>& hosts);

  /// Never `leaving`.
  standing judge(session_id host) const;

  /// It has answered that only its entities' handlers are stuck.
  bool is_stuck(session_id host) const;

  /// A connection has opened or failed.
  void on_connection() {
    next_at_ = {};
  }

  /// Says when to call it again, if nothing else happens.
  instant run();

private:
  struct record {
    pb::EntityHost host;
    standing state = standing::welcome;
    instant probed_at{};
    bool is_probing = false;
    bool is_stuck = false;
    /// Probes in a row that got no answer.
    uint32_t misses = 0;
    /// Recent suspicions. Each doubles the probation, and adds to the patience.
    uint32_t strikes = 0;
    instant recovered_at{};
  };

  instant tend(session_id session, record& of);
  void on_probed(record& of, const pb::Receipt& response);
  void set_standing(record& of, standing next);

  const node_context& node_;
  rpc_client& rpc_;
  std::function<void()> on_change_;
  std::map<session_id, record> records_;
  instant next_at_ = never;
};

} // namespace althing::detail
