#pragma once

#include "althing/mail/rpc_client.hpp"
#include "althing/sharding/type_resolver.hpp"

namespace althing::detail {

/// Sends this node's messages to sharded actors: at most once, and in order for
/// each shard.
///
/// An owner that returns one envelope returns all later ones under that token.
/// So those that come back wait for the next owner, and go to it in order.
class shard_sender {
public:
  shard_sender(const node_context& node, rpc_client& rpc,
               const shard_directory& directory, type_resolver& resolver)
    : node_(node), rpc_(rpc), directory_(directory), resolver_(resolver) {
  }

  void submit(pb::Send send, instant deadline, rpc_client::handler done);

  /// The directory or a connection has changed.
  void on_change() {
    recheck_at_ = {};
  }

  /// Says when to call it again, if nothing else happens.
  instant run();

  void fail_all(const pb::Error& reason);

private:
  struct pending {
    pb::Send send;
    instant deadline;
    rpc_client::handler done;
  };

  using pending_ptr = std::shared_ptr<pending>;

  /// The type's id, and the shard.
  using queue_name = std::pair<uint64_t, uint32_t>;

  struct queue {
    /// By the order of sending.
    std::map<uint64_t, pending_ptr> waiting;
    size_t under_way = 0;
    /// Of the owner that those under way went to.
    uint64_t token = 0;
    session_id owner;
    /// That owner has returned an envelope.
    instant shunned_until;
  };

  static void fail(const pending& item, pb::Error reason);

  void enqueue(const pending_ptr& item);
  void pump(queue_name name, queue& of);

  const node_context& node_;
  rpc_client& rpc_;
  const shard_directory& directory_;
  type_resolver& resolver_;
  std::map<queue_name, queue> queues_;
  uint64_t last_number_ = 0;
  instant recheck_at_ = never;
};

} // namespace althing::detail
