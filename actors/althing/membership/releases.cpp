#include "althing/membership/releases.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace althing::detail {

std::set<std::string> voters_below(const member_list& members,
                                   cluster_level level) {
  std::set<std::string> names;
  for (const auto& member : members)
    if (member.role() == pb::VOTER && member.max_level() < level.value)
      names.insert(member.name());
  return names;
}

pb::Error lack_of_support(const std::set<std::string>& voters,
                          cluster_level level) {
  return reject::with(
    errc::unsafe_change,
    fmt::format("{} {} not shown support for level {}; every voter and learner "
                "must be up, and run a release that supports it",
                fmt::join(voters, ", "), voters.size() == 1 ? "has" : "have",
                level.value));
}

void add_releases(const member_list& members, cluster_level level,
                  pb::Health& to) {
  to.set_level(level.value);
  std::set<std::string> ready;
  for (const auto& member : members) {
    if (member.status() == pb::Member::DOWN)
      continue;
    auto& added = *to.add_releases();
    added.set_name(member.name());
    // Only the first release does not say which it is.
    added.set_release(member.release().empty() ? "0.1.0" : member.release());
    added.set_max_level(member.max_level());
    if (member.max_level() > level.value)
      ready.insert(member.name());
  }
  auto is_ready = [&ready](const pb::Health::Voter& voter) {
    return ready.contains(voter.name())
           && voter.state() != pb::Health::Voter::UNREACHABLE;
  };
  to.set_upgrade_due(
    !to.voters().empty()
    && std::all_of(to.voters().begin(), to.voters().end(), is_ready));
}

} // namespace althing::detail
