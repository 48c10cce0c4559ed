#pragma once

#include "althing/entities/turn.hpp"
#include "althing/node/node_stats.hpp"

namespace althing::detail {

/// An entity type that this member has handlers for.
class hosted_type {
public:
  struct entry {
    entity_handler handler;
    /// Each turn parses its message into this.
    std::unique_ptr<google::protobuf::Message> message;

    const std::string& name() const {
      return message->GetDescriptor()->full_name();
    }
  };

  explicit hosted_type(entity_definition definition);

  /// Rejects two handlers for one message.
  rejection check() const;

  /// By the message's full name. Null if there is no such handler.
  const entry* find(std::string_view message, bool is_refusal) const;

  /// Finds a call's handler, and parses its message.
  rejection prepare(const pb::EntityRequest::Call& call,
                    const entry*& found) const;

  const std::string name;
  const timespan idempotency_lifetime;
  /// Each turn parses its entity's state into this.
  const std::unique_ptr<google::protobuf::Message> state;
  const std::shared_ptr<entity_stats> stats = std::make_shared<entity_stats>();
  /// For the type's current id.
  recorder metrics;
  /// In `metrics`, so that the leader has the rate of the whole type.
  counter turns;

private:
  pb::Error unknown_message(std::string_view message, size_t matches) const;

  std::vector<entry> entries_;
};

/// The same for equal messages, whatever form they came in.
uint64_t fingerprint_of(const google::protobuf::Message& message);

} // namespace althing::detail
