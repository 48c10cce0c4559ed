#pragma once

#include "althing/pb/registry.pb.h"

#include <utility>

namespace althing::detail {

inline pb::Reply refusal(pb::Error error) {
  pb::Reply reply;
  *reply.mutable_error() = std::move(error);
  return reply;
}

} // namespace althing::detail
