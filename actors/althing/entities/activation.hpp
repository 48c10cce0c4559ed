#pragma once

#include "althing/entities/output_gate.hpp"
#include "althing/entities/stored_entity.hpp"

#include <list>
#include <variant>

namespace althing::detail {

class shard;

/// A row that is loaded only for the calls that need it. They share the slot
/// until their replies have left, so each sees what the one before has written.
struct row_slot {
  std::string key;
  bool is_loaded = false;
  std::optional<std::string> value{};
};

/// Any request that is about one entity, or about one parked message.
struct pending_call {
  pb::EntityRequest request;
  responder to;
  instant arrived_at;
  instant deadline;
  /// The result under its Idempotency-Key, or the parked message.
  std::shared_ptr<row_slot> slot{};
};

/// Messages from another shard. Each waits for the one before to have its turn.
struct pending_delivery {
  pb::EntityDelivery delivery;
  responder to;
  int next = 0;
};

struct due_timer {
  std::string name;
};

/// The last alternative is an answer from a job or a named actor.
using inbox_item = std::variant<pending_call, std::unique_ptr<pending_delivery>,
                                due_timer, pb::EntityMessage>;

/// An entity in its owner's memory.
struct activation {
  shard* owner = nullptr;
  /// The key under which its shard keeps it.
  const std::string* id = nullptr;
  /// It may be ahead of the store.
  stored_entity stored;
  bool is_loaded = false;
  /// It is in its shard's queue of those that can have a turn.
  bool is_ready = false;
  std::list<inbox_item> inbox;
  /// Of the calls in the inbox.
  size_t inbox_weight = 0;
  /// Until this batch is settled, only this copy has the last turn's effects.
  output_gate::batch_number written_in = 0;

  // The cache keeps these.
  instant used_at;
  size_t weight = 0;
  std::list<activation*>::iterator place;
};

} // namespace althing::detail
