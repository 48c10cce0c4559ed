#pragma once

#include "althing/pb/registry.pb.h"

namespace althing::detail {

/// Joins partial batches, for those who need whole revisions and listings.
class batch_assembler {
public:
  /// Returns true, with all the events in `batch`, once it is whole.
  bool complete(pb::WatchBatch& batch) {
    if (!batch.partial() && events_.empty())
      return true;
    for (auto& event : *batch.mutable_events())
      *events_.Add() = std::move(event);
    if (batch.partial())
      return false;
    batch.mutable_events()->Swap(&events_);
    events_.Clear();
    return true;
  }

private:
  google::protobuf::RepeatedPtrField<pb::Event> events_;
};

} // namespace althing::detail
