#pragma once

#include "althing/transport/backoff.hpp"
#include "althing/transport/connections.hpp"

namespace althing::detail {

/// Keeps a connection on each lane from this voter to every other. A voter
/// sends on those that it dials and listens on those that it accepts, so two
/// voters never have to agree on which connection to keep.
class peer_dialer {
public:
  struct slot {
    pb::NodeAddress peer;
    pb::Lane lane = pb::CONTROL;
    link_id connection;
    bool is_established = false;
    instant dial_at;
    backoff delays;
  };

  peer_dialer(const node_context& node, const pb::Hello& own);

  /// Dials what is due, and says when more will be.
  instant run(connections& lines, const pb::Hello& own);

  /// Null if the connection is not one of these.
  slot* find(link_id connection);

  /// 0 unless it is established.
  link_id route(const std::string& name, pb::Lane lane) const;

  static void on_lost(slot& lost);

  /// Skips the back-off; for all peers if the name is empty.
  void hurry(const std::string& name);

private:
  const node_context& node_;
  std::vector<slot> slots_;
};

} // namespace althing::detail
