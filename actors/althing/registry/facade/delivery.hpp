#pragma once

// How results and updates reach the host's actors.

#include "althing/detail/caf_error.hpp"
#include "althing/detail/conversions.hpp"
#include "althing/shim/actors.hpp"

#include <caf/typed_response_promise.hpp>

namespace althing::detail {

template <class Result>
using promise_of = caf::typed_response_promise<Result>;

/// Sends an update as a request, and reports whether the actor handled it.
template <class Update>
using update_sender
  = std::function<void(const caf::actor&, Update, std::function<void(bool)>)>;

template <class Result>
void fulfil(promise_of<Result> promise, pb::Reply& reply) {
  if (reply.has_error()) {
    promise.deliver(to_caf_error(reply.error()));
    return;
  }
  Result result;
  unpack(reply, result);
  promise.deliver(std::move(result));
}

} // namespace althing::detail
