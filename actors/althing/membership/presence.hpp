#pragma once

#include "althing/detail/node_context.hpp"
#include "althing/requests/caller.hpp"

namespace althing::detail {

/// Keeps this node a member: joins, renews, joins again after expiry, leaves.
class presence {
public:
  /// A clean stop waits no longer than this for the cluster.
  static constexpr timespan leave_limit = 1500ms;

  presence(const node_context& node, caller& registry);

  void run();

  instant deadline() const;

  /// Closes the member's session, and hands over if this node leads.
  void leave();

  bool has_left() const {
    return has_left_ || node_.now() >= leave_by_;
  }

  althing::incarnation incarnation() const {
    return incarnation_;
  }

private:
  void join();
  void on_joined(const pb::Reply& reply, instant sent_at);
  void close_session();
  void hand_over();

  const node_context& node_;
  caller& registry_;
  althing::incarnation incarnation_;
  std::string salt_;
  session_id session_;
  /// `never` while a request is under way.
  instant next_at_;
  bool has_reported_wait_ = false;
  instant leave_by_ = never;
  bool has_left_ = false;
};

} // namespace althing::detail
