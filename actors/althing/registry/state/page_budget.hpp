#pragma once

#include "althing/limits.hpp"
#include "althing/pb/registry.pb.h"

namespace althing::detail {

/// Says when a page is full.
class page_budget {
public:
  explicit page_budget(const pb::Page& page)
    : entries_(page.has_limit() ? page.limit() : limits::default_page_entries) {
  }

  bool take(size_t bytes, pb::Reply& reply) {
    // The first always fits, or the listing could not go on.
    if (entries_ == 0 || (bytes > bytes_ && bytes_ < limits::page_bytes)) {
      reply.set_more(true);
      return false;
    }
    --entries_;
    bytes_ -= std::min(bytes, bytes_);
    return true;
  }

private:
  uint64_t entries_;
  size_t bytes_ = limits::page_bytes;
};

} // namespace althing::detail
