#pragma once

#include "althing/sharding/shard_directory.hpp"

namespace althing::detail {

/// What the leader thinks of a member that offers a type.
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

using standing_of = std::function<standing(session_id, const pb::EntityHost&)>;

/// The next step toward an even spread, as pairs of a shard and its new owner.
std::vector<std::pair<uint32_t, session_id>>
plan_shards(const type_entry& entry, const standing_of& judge);

} // namespace althing::detail
