#pragma once

#include "althing/entity_context.hpp"
#include "althing/error_details.hpp"

#include <functional>
#include <vector>

namespace caf {
class error;
} // namespace caf

namespace althing {

struct entity_options {
  /// Fixed when the type is created. No more members than this can share it.
  uint64_t shards = limits::default_shards;

  /// How long the result of a call with an idempotency key is kept, at least.
  timespan idempotency_lifetime = std::chrono::minutes{10};

  /// Called once, when the cluster has accepted the type or has refused it for
  /// good. Without it, a refusal is only logged. It must not block.
  std::function<void(const caf::error&)> on_declared{};
};

namespace detail {

/// An application's handler, without its types.
struct entity_handler {
  /// A default instance.
  const google::protobuf::Message* message = nullptr;
  bool takes_refusal = false;
  bool only_reads = false;
  /// It may take the message's contents.
  std::function<void(turn&, google::protobuf::Message&)> run{};
};

struct entity_definition {
  std::string name{};
  entity_options options{};
  /// A default instance.
  const google::protobuf::Message* state = nullptr;
  std::vector<entity_handler> handlers{};
};

// How a handler's wrapper reaches its turn.

void reply_in(turn& current, const google::protobuf::Message& reply);

void refuse_in(turn& current, const caf::error& reason);

/// Who has refused the turn's message, and why.
std::pair<std::string, refused_details> refusal_in(const turn& current);

} // namespace detail

} // namespace althing
