#pragma once

#include "althing/members.hpp"

namespace althing {

struct node_status {
  std::string name{};
  /// 0 until the cluster is founded or reached.
  cluster_id cluster{};
  member_role role = member_role::worker;
  bool is_leader = false;
  std::optional<node_address> leader{};
  althing::epoch epoch{};
  althing::revision revision{};
};

/// Yields a `node_status` at once, from this node's own view.
struct status_request {
  using result = node_status;
};

/// Answered once a leader can be reached, or with `no_leader` or `timeout`.
struct ready_request {
  using result = empty_result;

  timespan timeout = limits::default_timeout;
};

struct leadership {
  node_address leader{};
  althing::epoch epoch{};
};

/// Asks whether this node leads, and has a majority confirm it. Yields a
/// `leadership`, or `not_leader`.
struct confirm_leader_request {
  using result = leadership;
};

/// Yields the new `leadership`.
struct transfer_request {
  using result = leadership;

  /// A voter's name. By default, the one that is most up to date.
  std::string to{};
  call_options options{};
};

/// Sent to subscribers of the membership actor.
struct leader_changed {
  /// Empty while this node knows of no leader.
  std::optional<node_address> leader{};
  althing::epoch epoch{};
};

} // namespace althing
