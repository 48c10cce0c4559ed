#pragma once

#include "althing/entities/activation.hpp"

namespace althing::detail {

/// Decides which activations leave a member's memory: idle ones, and the least
/// recently used while all together are above the limit.
class activation_cache {
public:
  explicit activation_cache(size_t limit) : limit_(limit) {
  }

  void add(activation& entity, instant now);

  /// It has been used, and its size may have changed.
  void touch(activation& entity, instant now);

  void remove(activation& entity);

  size_t weight() const {
    return weight_;
  }

  /// Activations that wait for the store cannot leave. Beyond this, no more are
  /// loaded until they have.
  bool is_overfull() const {
    return weight_ > limit_ + 64 * limits::mib;
  }

  /// Does a bounded amount of work, and says when more is due. `evict` returns
  /// false for an activation that must stay.
  instant trim(instant now, const std::function<bool(activation&)>& evict);

private:
  size_t limit_;
  size_t weight_ = 0;
  /// The least recently used comes first.
  std::list<activation*> order_;
};

} // namespace althing::detail
