#pragma once

#include "althing/pb/wire.pb.h"

#include <optional>
#include <string>

namespace althing::detail {

/// Any member may dial any other on such a lane, as a member and not as a
/// voter.
inline bool is_direct(pb::Lane lane) {
  return lane == pb::MAIL || lane == pb::METRICS;
}

/// Why a node that introduces itself as `own` will not keep a connection that
/// `guest` has opened.
std::optional<std::string> refuse_guest(const pb::Hello& own,
                                        const pb::Hello& guest);

/// Why the dialing node `own` will not keep a connection that `host` answered.
std::optional<std::string> refuse_host(const pb::Hello& own,
                                       const pb::Hello& host);

} // namespace althing::detail
