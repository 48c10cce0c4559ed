#pragma once

#include "althing/detail/rejections.hpp"
#include "althing/leader/journal_types.hpp"
#include "althing/pb/raft.pb.h"

namespace althing::detail {

/// How many removals a configuration remembers.
constexpr int remembered_removals = 64;

/// Makes the change, unless it was made before. A refusal changes nothing.
rejection apply_change(pb::Configuration& voters, const voter_change& change);

} // namespace althing::detail
