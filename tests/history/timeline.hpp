#pragma once

#include "history/history.hpp"

#include <map>

namespace althing::checks {

/// The state of the keys at each revision, according to a list of changes.
class timeline {
public:
  using change_list = std::vector<const event*>;

  /// Checks that the changes are in order and fit together. They must outlive
  /// this.
  explicit timeline(const std::vector<event>& changes);

  const std::map<revision, change_list>& by_revision() const {
    return by_revision_;
  }

  /// Null if the key is absent.
  const entry* at(const std::string& key, revision when) const;

  /// All keys that are present, sorted.
  std::vector<const entry*> all_at(revision when) const;

  /// The first revision after `when` that changes the key, if there is one.
  std::optional<revision> next_change(const std::string& key,
                                      revision when) const;

private:
  std::map<revision, change_list> by_revision_;
  std::map<std::string, change_list> by_key_;
};

bool is_same(const entry& x, const entry& y);

} // namespace althing::checks
