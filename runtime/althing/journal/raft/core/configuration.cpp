#include "althing/journal/raft/core/configuration.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace althing::detail::raft {

namespace {

const pb::Configuration::Peer* find_exactly(const pb::Configuration& in,
                                            const peer_id& id) {
  const auto* peer = find_peer(in, id.name);
  return peer != nullptr && peer->directory() == id.directory.value ? peer
                                                                    : nullptr;
}

} // namespace

configuration_ptr share(pb::Configuration configuration) {
  return std::make_shared<const pb::Configuration>(std::move(configuration));
}

peer_id id_of(const pb::Configuration::Peer& peer) {
  return {peer.name(), directory_id{peer.directory()}};
}

const pb::Configuration::Peer* find_peer(const pb::Configuration& in,
                                         std::string_view name) {
  for (const auto& peer : in.peers())
    if (peer.name() == name)
      return &peer;
  return nullptr;
}

bool has_peer(const pb::Configuration& in, const peer_id& id) {
  return find_exactly(in, id) != nullptr;
}

bool has_voter(const pb::Configuration& in, const peer_id& id) {
  const auto* peer = find_exactly(in, id);
  return peer != nullptr && !peer->learner();
}

bool has_removed(const pb::Configuration& in, const peer_id& id) {
  return std::any_of(in.removals().begin(), in.removals().end(),
                     [&id](const auto& removal) {
                       return removal.directory() == id.directory.value
                              && removal.name() == id.name;
                     });
}

size_t count_voters(const pb::Configuration& in) {
  size_t count = 0;
  for (const auto& peer : in.peers())
    count += peer.learner() ? 0 : 1;
  return count;
}

size_t majority_of(const pb::Configuration& in) {
  return count_voters(in) / 2 + 1;
}

pb::VoterList voters_in(const pb::Configuration& in) {
  pb::VoterList list;
  for (const auto& peer : in.peers()) {
    if (peer.learner())
      continue;
    auto& voter = *list.add_voters();
    voter.set_name(peer.name());
    voter.set_address(peer.address());
  }
  return list;
}

pb::Configuration founding_configuration(const pb::Charter& bootstrap,
                                         const peer_id& self) {
  pb::Configuration founders;
  for (const auto& founder : bootstrap.founders()) {
    auto& peer = *founders.add_peers();
    peer.set_name(founder.name());
    peer.set_address(founder.address());
    peer.set_directory(founder.directory());
  }
  return has_peer(founders, self) ? founders : pb::Configuration{};
}

std::string how_to_rejoin(std::string_view name, std::string_view address) {
  return fmt::format("To rejoin, run `althing voter remove {}`, and then start "
                     "it with an empty directory and `--join {} --role voter`",
                     name, address);
}

std::string removal_notice(std::string_view name) {
  return fmt::format(
    "{} was removed from the voters. To rejoin, start it with an empty "
    "directory and `--join HOST:PORT --role voter`",
    name);
}

} // namespace althing::detail::raft
