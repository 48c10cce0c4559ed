#pragma once

#include "althing/registry/state/bounds.hpp"
#include "althing/registry/state/record.hpp"

#include <algorithm>
#include <deque>

namespace althing::detail {

/// The latest changes in revision order, from which watches are served.
class history {
public:
  using change_list = std::deque<change>;

  explicit history(revision oldest = revision{1}) : oldest_(oldest) {
  }

  /// Every change from this revision on is here.
  revision oldest() const {
    return oldest_;
  }

  const change_list& changes() const {
    return changes_;
  }

  change_list::const_iterator from(revision first) const {
    return std::partition_point(
      changes_.begin(), changes_.end(),
      [first](const change& x) { return x.revision < first; });
  }

  void add(change latest) {
    weight_ += latest.record->weight();
    changes_.push_back(std::move(latest));
  }

  /// Drops whole revisions, and never the newest.
  void trim(const history_bounds& bounds) {
    while ((changes_.size() > bounds.changes || weight_ > bounds.weight)
           && changes_.front().revision != changes_.back().revision) {
      oldest_ = changes_.front().revision.next();
      for (; changes_.front().revision < oldest_; changes_.pop_front())
        weight_ -= changes_.front().record->weight();
    }
  }

private:
  revision oldest_;
  change_list changes_;
  size_t weight_ = 0;
};

} // namespace althing::detail
