#pragma once

#include <compare>
#include <cstdint>

namespace althing {

/// A number that does not mix with numbers of another meaning. 0 means none.
template <class Tag>
struct strong_id {
  uint64_t value = 0;

  constexpr strong_id() = default;

  constexpr explicit strong_id(uint64_t number) : value(number) {
  }

  constexpr explicit operator bool() const {
    return value != 0;
  }

  constexpr strong_id next() const {
    return strong_id{value + 1};
  }

  constexpr strong_id previous() const {
    return strong_id{value - 1};
  }

  constexpr strong_id& operator++() {
    ++value;
    return *this;
  }

  friend constexpr auto operator<=>(strong_id, strong_id) = default;
};

/// Random, and chosen when the cluster is founded.
using cluster_id = strong_id<struct cluster_id_tag>;

/// Says which features the voters have agreed to use. Release 0.1.0 is level 0.
using cluster_level = strong_id<struct cluster_level_tag>;

/// Rises with each leadership.
using epoch = strong_id<struct epoch_tag>;

/// Random, and new each time that a member starts or joins again.
using incarnation = strong_id<struct incarnation_tag>;

/// The revision that created the job.
using job_id = strong_id<struct job_id_tag>;

/// Rises by one with each change to the registry.
using revision = strong_id<struct revision_tag>;

/// The public half of a session.
using session_id = strong_id<struct session_id_tag>;

/// Names a watch at the registry actor that started it.
using watch_id = strong_id<struct watch_id_tag>;

} // namespace althing
