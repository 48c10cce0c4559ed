#include "althing/transport/handshake.hpp"

#include "althing/detail/names.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace althing::detail {

namespace {

std::optional<std::string> refuse_either(const pb::Hello& own,
                                         const pb::Hello& other) {
  if (other.protocol_version() != own.protocol_version())
    return fmt::format("one side speaks protocol version {}, and the other {}",
                       own.protocol_version(), other.protocol_version());
  if (!pb::Role_IsValid(other.role()) || !pb::Lane_IsValid(other.lane())
      || !is_printable(other.node().address())
      || !is_printable(other.node().http())
      || (other.role() != pb::CLIENT && check_node_name(other.node().name())))
    return "the introduction is malformed";
  if (own.cluster() != 0 && other.cluster() != 0
      && own.cluster() != other.cluster())
    return "the two belong to different clusters";
  return std::nullopt;
}

} // namespace

std::optional<std::string> refuse_guest(const pb::Hello& own,
                                        const pb::Hello& guest) {
  if (auto reason = refuse_either(own, guest))
    return reason;
  if (is_direct(guest.lane())) {
    if (guest.role() == pb::CLIENT || guest.cluster() == 0
        || own.cluster() == 0)
      return "only members of one cluster exchange letters";
    return std::nullopt;
  }
  if (guest.role() != pb::CLIENT && own.role() != pb::VOTER)
    return fmt::format("{} is a worker", own.node().name());
  // A caller that knows a cluster must not take another for it later.
  if (own.cluster() == 0 && guest.cluster() != 0)
    return fmt::format("{} has no cluster yet", own.node().name());
  if (guest.role() != pb::VOTER)
    return std::nullopt;
  auto is_guest = [&guest](const pb::NodeAddress& voter) {
    return voter.name() == guest.node().name();
  };
  if (is_guest(own.node())
      || std::none_of(own.voters().begin(), own.voters().end(), is_guest))
    return fmt::format("{} is not one of the other voters",
                       guest.node().name());
  if (guest.cluster() == 0)
    return fmt::format("{} has no cluster yet", guest.node().name());
  return std::nullopt;
}

std::optional<std::string> refuse_host(const pb::Hello& own,
                                       const pb::Hello& host) {
  if (auto reason = refuse_either(own, host))
    return reason;
  if (!host.refusal().empty())
    return is_printable(host.refusal()) ? host.refusal() : "it refuses";
  if (own.role() == pb::VOTER && host.cluster() != own.cluster())
    return "the cluster is not founded yet";
  return std::nullopt;
}

} // namespace althing::detail
