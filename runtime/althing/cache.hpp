#pragma once

#include "althing/keys.hpp"

#include <memory>

namespace althing {

/// A local copy of a key and its descendants, which follows every change and
/// starts over by itself if it falls too far behind. It always shows the tree
/// as it was at one revision, and never goes back. Any thread may use it, and
/// only `wait_for` blocks, so actors may read it too.
class cache {
public:
  cache(cache&&) noexcept;
  cache& operator=(cache&&) noexcept;
  ~cache();

  std::optional<entry> get(const std::string& key) const;

  /// Sorted by key.
  std::vector<entry> entries() const;

  /// It shows all changes up to here.
  althing::revision revision() const;

  /// Returns whether it reached the revision in time. With the revision of your
  /// own write, you then read that write.
  bool wait_for(althing::revision wanted, timespan timeout) const;

private:
  friend class client;

  struct state;

  explicit cache(std::unique_ptr<state> started);

  std::unique_ptr<state> state_;
};

} // namespace althing
