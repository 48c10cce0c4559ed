#pragma once

// What the members say of their releases.

#include "althing/detail/rejections.hpp"
#include "althing/pb/registry.pb.h"

#include <set>

namespace althing::detail {

using member_list = google::protobuf::RepeatedPtrField<pb::Member>;

/// The voters and learners in a list of members that are down, or that do not
/// support the level.
std::set<std::string> voters_below(const member_list& members,
                                   cluster_level level);

/// The refusal of an upgrade.
pb::Error lack_of_support(const std::set<std::string>& voters,
                          cluster_level level);

/// Fills in the level, what each live member runs, and whether an upgrade is
/// due. Call it once the voters are filled in.
void add_releases(const member_list& members, cluster_level level,
                  pb::Health& to);

} // namespace althing::detail
