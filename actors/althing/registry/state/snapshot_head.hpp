#pragma once

#include "althing/pb/journal.pb.h"

#include <deque>

namespace althing::detail {

/// The first parts of a snapshot. They hold the state that is bounded, and that
/// can therefore be copied in one step.
class snapshot_head {
public:
  explicit snapshot_head(size_t part_weight) : part_weight_(part_weight) {
  }

  /// The part to which one more item of that many bytes should be added.
  pb::SnapshotPart& with_room(size_t bytes = 0) {
    constexpr size_t item_weight = 64;
    if (weight_ >= part_weight_) {
      parts.emplace_back();
      weight_ = 0;
    }
    weight_ += item_weight + bytes;
    return parts.back();
  }

  std::deque<pb::SnapshotPart> parts{1};

private:
  size_t part_weight_;
  size_t weight_ = 0;
};

} // namespace althing::detail
