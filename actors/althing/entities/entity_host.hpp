#pragma once

#include "althing/entities/journal_store.hpp"
#include "althing/entities/shard.hpp"
#include "althing/hosting/member_lease.hpp"
#include "althing/metrics/ledger.hpp"

namespace althing::detail {

/// Runs the shards of entities that the directory gives to this member.
class entity_host {
public:
  entity_host(const node_context& node, caller& registry, rpc_client& rpc,
              const shard_directory& directory, const member_lease& lease,
              ledger& counts, turn_watch& watch);

  entity_host(const entity_host&) = delete;
  entity_host& operator=(const entity_host&) = delete;

  void add(std::shared_ptr<hosted_type> type);

  /// The directory or the member's session has changed.
  void on_directory();

  /// Takes a request or a delivery.
  void on_envelope(const link_ptr& from, pb::Letter& envelope,
                   instant deadline);

  /// Runs a bounded number of turns, and says when to call it again.
  instant run();

  bool has_work() const {
    return !services_.runnable.empty();
  }

  /// Drops all shards.
  void stop();

private:
  struct held_shard {
    uint64_t token = 0;
    /// Null if the store has fenced this token before the directory knew.
    std::shared_ptr<shard> running;
  };

  struct held_type {
    std::shared_ptr<hosted_type> handlers;
    uint64_t id = 0;
    std::map<uint32_t, held_shard> shards{};
  };

  void follow(held_type& held, const type_entry* entry);
  std::shared_ptr<shard> start(held_type& held, pb::ShardLease lease,
                               uint64_t sequence);
  void on_lost(const shard& lost, pb::ShardResult::Outcome why);

  /// Null unless this member runs it.
  shard* find(const type_entry* entry, uint32_t index);

  void on_request(pb::EntityRequest& request, responder to, instant deadline);
  void on_delivery(pb::EntityDelivery& delivery, responder to);

  const member_lease& lease_;
  ledger& counts_;
  /// Of the envelopes that have no answer yet.
  size_t backlog_ = 0;
  shard_services services_;
  journal_store journal_;
  /// Empty once it has stopped.
  std::optional<store_batcher> store_;
  std::map<std::string, held_type, std::less<>> types_;
};

} // namespace althing::detail
