#pragma once

#include "althing/limits.hpp"
#include "althing/node/link.hpp"

#include <map>
#include <utility>

namespace althing::detail {

/// A frame is sent off once it has grown this far.
constexpr size_t frame_target_bytes = limits::mib;

/// Gathers what goes to each link into as few frames as possible.
class frame_drafts {
public:
  pb::Frame& with_room(const link_ptr& to, size_t bytes) {
    auto& open = drafts_[to->id];
    if (!open.to)
      open.to = to;
    if (open.bytes >= frame_target_bytes) {
      to->send(std::exchange(open.frame, {}));
      open.bytes = 0;
    }
    open.bytes += bytes;
    return open.frame;
  }

  void flush() {
    for (auto& [id, open] : std::exchange(drafts_, {}))
      open.to->send(std::move(open.frame));
  }

private:
  struct draft {
    link_ptr to;
    pb::Frame frame;
    size_t bytes = 0;
  };

  std::map<link_id, draft> drafts_;
};

} // namespace althing::detail
