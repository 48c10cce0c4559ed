#pragma once

#include "althing/detail/environment.hpp"
#include "althing/pb/registry.pb.h"

#include <map>
#include <optional>
#include <string>

namespace althing::detail {

bool has_labels(const pb::Member& member,
                const google::protobuf::RepeatedPtrField<pb::Label>& wanted);

/// The membership, as decoded from the keys at and below `members_key`.
class member_table {
public:
  using member_map = std::map<std::string, pb::Member>;

  /// A restarted voter replaces its key, so both may be set.
  struct turnover {
    std::optional<pb::Member> left;
    std::optional<pb::Member> joined;
    pb::Event::Ending ending = pb::Event::UNKNOWN;
  };

  turnover put(std::string_view key, const std::string& value);

  turnover remove(std::string_view key);

  const member_map& live() const {
    return live_;
  }

  const pb::VoterList& voters() const {
    return voters_;
  }

  /// Sorted by name, with the voters that are down.
  pb::Reply list() const;

  pb::Reply pick(const pb::Pick& wanted, environment& env) const;

private:
  pb::VoterList voters_;
  member_map live_;
};

} // namespace althing::detail
