#pragma once

#include "althing/registry/state/record.hpp"

#include <map>

namespace althing::detail {

/// The live members, by their sessions.
class member_index {
public:
  using member_map = std::map<session_id, pb::Member>;

  const member_map& all() const {
    return members_;
  }

  /// Rises with each change.
  uint64_t changes() const {
    return changes_;
  }

  void index(const record& stored, bool is_added) {
    ALTHING_CHECK(stored.owner && members_.contains(stored.owner) != is_added);
    if (is_added)
      members_[stored.owner] = stored.parse<pb::Member>();
    else
      members_.erase(stored.owner);
    ++changes_;
  }

private:
  member_map members_;
  uint64_t changes_ = 0;
};

} // namespace althing::detail
