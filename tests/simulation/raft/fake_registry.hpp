#pragma once

#include "althing/leader/journal_types.hpp"

#include "simulation/raft/world.hpp"

namespace althing::detail::simulation {

/// A state machine whose state is a digest of all that it has applied.
class fake_registry {
public:
  log_index applied;
  uint64_t digest = 0;

  void apply(const committed_entries& batch) {
    require(batch.first == applied.next() && !restored_parts_,
            "entries are applied once and in order");
    for (const auto& bytes : batch.entries) {
      digest = mix(digest, *bytes);
      ++applied;
    }
  }

  /// The split is arbitrary, as two leaders' may differ.
  snapshot_part capture(bool first, althing::testing::seeded_random& chance) {
    if (first)
      capture_ = {applied, digest, 0, 1 + chance.below(4)};
    auto number = capture_.next++;
    auto bytes
      = label(capture_.digest, number) + std::to_string(capture_.parts);
    return {capture_.covers, bytes, first, capture_.next == capture_.parts};
  }

  void restore(const snapshot_part& part) {
    require(part.covers >= applied, "a replica never goes back");
    if (part.first) {
      restored_parts_ = 0;
      applied = part.covers;
      digest = std::stoull(part.bytes);
    }
    auto expected = label(digest, restored_parts_++);
    require(
      part.covers == applied && part.bytes.starts_with(expected)
        && part.last
             == (part.bytes == expected + std::to_string(restored_parts_)),
      "a snapshot's parts arrive whole and in order");
    if (part.last)
      restored_parts_ = 0;
  }

private:
  struct capture_state {
    log_index covers;
    uint64_t digest = 0;
    uint64_t next = 0;
    uint64_t parts = 0;
  };

  static std::string label(uint64_t of, uint64_t number) {
    return std::to_string(of) + " part " + std::to_string(number) + " of ";
  }

  capture_state capture_;
  uint64_t restored_parts_ = 0;
};

} // namespace althing::detail::simulation
