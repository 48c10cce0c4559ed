#pragma once

#include "althing/detail/environment.hpp"
#include "althing/registry/state/history.hpp"

#include <optional>

namespace althing::detail {

/// Keeps a history within its bounds.
///
/// A revision is large if it takes more than half of them. The next few writes
/// would push it out before a watch with a batch in flight has taken it up. So
/// the latest large revision is spared: for a while it does not count.
class history_trimmer {
public:
  static constexpr timespan grace = std::chrono::seconds{5};

  void trim(history& recent, const history_bounds& bounds, instant now);

private:
  struct spared_revision {
    althing::revision revision;
    size_t size = 0;
    size_t weight = 0;
    instant until;
  };

  void spare_latest_large(const history& recent, const history_bounds& bounds,
                          instant now);

  /// Revisions up to this one have been measured.
  revision measured_;
  std::optional<spared_revision> spared_;
};

} // namespace althing::detail
