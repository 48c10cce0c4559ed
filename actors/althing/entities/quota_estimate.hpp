#pragma once

#include "althing/detail/environment.hpp"
#include "althing/pb/entities.pb.h"

namespace althing::detail {

/// What a host knows of the room in its store. The store refuses a shard's
/// whole batch, which cannot say which turn was too much. So the host refuses
/// that turn itself when it runs the batch again.
class quota_estimate {
public:
  void on_result(const pb::StoreResult& result, instant now) {
    if (!result.has_room())
      return;
    room_ = result.room();
    reserve_ = result.reserve();
    learned_at_ = now;
  }

  /// Takes the bytes, if they seem to fit. Old news refuses nothing, as room
  /// may have been made since.
  bool take(int64_t growth, instant now) {
    if (growth > std::max<int64_t>(room_, 0) && now < learned_at_ + 100ms)
      return false;
    room_ -= growth;
    return true;
  }

  /// For results under Idempotency-Keys, and for messages.
  bool has_reserve() const {
    return reserve_ >= 0;
  }

private:
  int64_t room_ = 0;
  int64_t reserve_ = 0;
  instant learned_at_ = instant::min();
};

} // namespace althing::detail
