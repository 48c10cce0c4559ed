#pragma once

#include "althing/sharding/shard_directory.hpp"
#include "althing/sharding/standing.hpp"

namespace althing::detail {

using standing_of = std::function<standing(session_id, const pb::EntityHost&)>;

/// The next step toward an even spread, as pairs of a shard and its new owner.
std::vector<std::pair<uint32_t, session_id>>
plan_shards(const type_entry& entry, const standing_of& judge);

} // namespace althing::detail
