#pragma once

#include "althing/node/node_context.hpp"
#include "althing/pb/etcd_journal.pb.h"

#include <map>

namespace althing::detail::etcd {

/// Which of the other voters answer this one's beats.
class contacts {
public:
  struct contact {
    pb::etcd::Voter listed;
    /// Its last answer, and the process that gave it.
    pb::Beat answer{};
    process_id process{};
    std::optional<instant> answered_at{};
    /// Its last answer, or since when it has been asked.
    instant silent_since{};
    bool is_cut_off = false;
  };

  explicit contacts(const node_context& node) : node_(node) {
  }

  void set_voter_list(const pb::etcd::Roster& voter_list);

  /// They have not been asked for a while, so their silence means nothing.
  void start_afresh();

  void on_answer(const link& from, const pb::Beat& answer);

  void on_lost(const std::string& name);

  /// How many have answered within the election timeout.
  uint64_t reach() const;

  /// It has not been given up. With no name: any has not.
  bool may_answer(const std::string& name) const;

  /// One that has answered the round and can lead. With no name: any.
  const contact* successor(const std::string& name, uint64_t round) const;

  const std::map<std::string, contact>& all() const {
    return all_;
  }

private:
  bool is_responsive(const contact& other) const;

  const node_context& node_;
  std::map<std::string, contact> all_;
};

} // namespace althing::detail::etcd
