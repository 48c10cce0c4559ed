#pragma once

#include "althing/ids.hpp"

#include <map>

namespace althing::detail {

/// What the leader thinks of a member that hosts shards or instances.
enum class standing {
  /// It should have its share of the shards.
  welcome,
  /// It has failed lately. It keeps what it has, and gets no more for now.
  on_probation,
  /// It is drained or stopping, and its shards move a few at a time.
  leaving,
  /// It does not answer, and all its shards move at once.
  suspect,
};

/// By their sessions, the members that are not welcome.
using host_standings = std::map<session_id, standing>;

} // namespace althing::detail
