#pragma once

// Questions about who stores the log.

#include "althing/leader/journal_types.hpp"
#include "althing/pb/raft.pb.h"

#include <memory>
#include <string>
#include <string_view>

namespace althing::detail::raft {

/// A name alone is not enough: it may pass to a new, empty directory, which is
/// bound by nothing that the old one promised.
struct peer_id {
  std::string name;
  directory_id directory;

  explicit operator bool() const {
    return !name.empty();
  }

  friend bool operator==(const peer_id&, const peer_id&) = default;

  friend bool operator<(const peer_id& x, const peer_id& y) {
    return x.name != y.name ? x.name < y.name : x.directory < y.directory;
  }
};

using configuration_ptr = std::shared_ptr<const pb::Configuration>;

configuration_ptr share(pb::Configuration configuration);

/// Null if a log entry, a chunk or a snapshot's header has none.
template <class Message>
configuration_ptr configuration_in(const Message& message) {
  return message.has_configuration() ? share(message.configuration()) : nullptr;
}

peer_id id_of(const pb::Configuration::Peer& peer);

/// Null if no voter or learner has that name.
const pb::Configuration::Peer* find_peer(const pb::Configuration& in,
                                         std::string_view name);

/// As a voter or as a learner.
bool has_peer(const pb::Configuration& in, const peer_id& id);

bool has_voter(const pb::Configuration& in, const peer_id& id);

bool has_removed(const pb::Configuration& in, const peer_id& id);

size_t count_voters(const pb::Configuration& in);

size_t majority_of(const pb::Configuration& in);

/// Without the learners.
pb::VoterList voters_in(const pb::Configuration& in);

/// What holds until the log has a configuration: the founders if `self` is one
/// of them, and otherwise nobody.
pb::Configuration founding_configuration(const pb::Charter& bootstrap,
                                         const peer_id& self);

/// Sentences for the operator of a node that cannot be a voter as it is.
std::string how_to_rejoin(std::string_view name,
                          std::string_view address = "HOST:PORT");
std::string removal_notice(std::string_view name);

} // namespace althing::detail::raft
