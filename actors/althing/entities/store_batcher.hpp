#pragma once

#include "althing/entities/entity_store.hpp"
#include "althing/entities/output_gate.hpp"
#include "althing/entities/quota_estimate.hpp"

#include <list>

namespace althing::detail {

/// Packs the work of all of a member's shards into few requests to one store.
class store_batcher {
public:
  enum class purpose {
    /// All rows, in as many requests as they need.
    bookkeeping,
    /// An entity's rows, which fit into one reply. These give way to the
    /// others.
    activation,
    /// As many rows as fit into one reply. The outcome may be PARTIAL.
    page,
  };

  using load_handler = std::function<void(pb::ShardResult&)>;

  store_batcher(environment& env, entity_store& store)
    : env_(env), store_(store) {
  }

  /// Timers of this store's shards that wait for their turn.
  size_t due_timers = 0;

  quota_estimate& quota() {
    return quota_;
  }

  /// Nothing is called once the gate is gone. If the shard is lost, the
  /// gate's listener is told, and not the handler.
  void load(std::weak_ptr<output_gate> gate, pb::ShardRead read, purpose why,
            load_handler then);

  /// The gate may have a batch that is ready.
  void enlist(const std::shared_ptr<output_gate>& gate);

  /// Without `may_activate`, loads of entities wait.
  void flush(bool may_activate);

  /// Drops the handlers of all loads, also of those under way.
  void stop();

private:
  struct pending_load {
    std::weak_ptr<output_gate> gate;
    pb::ShardRead read;
    purpose why = purpose::bookkeeping;
    load_handler then;
    /// What earlier requests have brought.
    google::protobuf::RepeatedPtrField<pb::Row> rows{};
  };

  using gate_list = std::vector<std::weak_ptr<output_gate>>;

  void send_confirmation();
  void send_commit();
  entity_store::handler settler(gate_list gates, size_t& under_way);
  void send_loads(bool may_activate);
  void on_loaded(std::vector<pending_load>& loads, pb::StoreResult& result);
  std::deque<pending_load>& queue_for(purpose why);

  /// Takes the rows, and leaves a read of those that follow.
  static void skip_loaded(pending_load& load, pb::ShardResult& result);

  environment& env_;
  entity_store& store_;
  quota_estimate quota_;
  std::deque<std::weak_ptr<output_gate>> to_commit_;
  std::deque<std::weak_ptr<output_gate>> to_confirm_;
  std::deque<pending_load> to_load_;
  std::deque<pending_load> to_activate_;
  size_t commits_under_way_ = 0;
  size_t confirmations_under_way_ = 0;
  /// For each request that is under way.
  std::list<std::vector<pending_load>> loading_;
};

} // namespace althing::detail
