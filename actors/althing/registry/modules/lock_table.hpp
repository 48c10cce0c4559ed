#pragma once

#include "althing/registry/state/record.hpp"

#include <map>
#include <set>
#include <utility>

namespace althing::detail {

/// An index of the claims, which are stored as keys below `locks_key`.
class lock_table {
public:
  /// By the revision that made each.
  using claim_map = std::map<revision, pb::Claim>;

  struct lock {
    claim_map holders;
    claim_map waiters;
    std::map<std::pair<session_id, std::string>, revision> by_holder;
    std::set<revision> tokens;
    size_t weight = 0;

    const pb::Claim& at(revision since) const;

    /// Null if there is none.
    const pb::Claim* find(session_id session, const std::string& holder) const;

    std::vector<const pb::Claim*> claims_of(session_id session) const;

    /// The holders leave room for such a claim.
    bool admits(bool is_shared) const {
      return holders.empty() || (is_shared && holders.begin()->second.shared());
    }

    void copy_to(const std::string& name, pb::Lock& to) const;
  };

  const std::map<std::string, lock>& all() const {
    return locks_;
  }

  /// Null if nobody holds it or waits.
  const lock* find(const std::string& name) const;

  /// Both ignore a key that is no claim.
  void notice(const record& added);
  void forget(const record& removed);

  /// The locks that have lost a claim since the last call.
  std::set<std::string> take_vacated() {
    return std::exchange(vacated_, {});
  }

  /// The key of a waiter whose time is up; null if there is none.
  const std::string* first_overdue(uint64_t now_us) const;

private:
  std::map<std::string, lock> locks_;
  std::set<std::pair<uint64_t, std::string>> deadlines_;
  std::set<std::string> vacated_;
};

} // namespace althing::detail
