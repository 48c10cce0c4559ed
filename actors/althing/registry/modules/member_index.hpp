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

  /// Only for logs, so it is in no snapshot.
  void note_ending(revision at, pb::Event::Ending how) {
    constexpr size_t max_endings = 1'024;
    endings_[at] = how;
    if (endings_.size() > max_endings)
      endings_.erase(endings_.begin());
  }

  pb::Event::Ending ending_at(revision at) const {
    auto found = endings_.find(at);
    return found == endings_.end() ? pb::Event::UNKNOWN : found->second;
  }

private:
  std::map<revision, pb::Event::Ending> endings_;
  member_map members_;
  uint64_t changes_ = 0;
};

} // namespace althing::detail
