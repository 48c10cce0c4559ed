#pragma once

#include "althing/journal/etcd/rpc.hpp"
#include "althing/journal/raft/founding.hpp"
#include "althing/journal/raft/storage/voter_store.hpp"
#include "althing/journal/tuning.hpp"
#include "althing/shell/shell.hpp"

namespace althing::detail {

struct raft_journal_setup {
  std::shared_ptr<storage::voter_store> store;
  detail::founding founding;
  journal_tuning tuning;
  blocking_actor log_executor;
  blocking_actor snapshot_executor;
};

struct etcd_journal_setup {
  etcd_options options;
  journal_tuning tuning;
  std::unique_ptr<etcd::rpc> calls;
};

/// Both handles lead to one actor.
std::pair<journal_actor, peer_listener>
spawn_journal(caf::actor_system& system, actor_setup setup,
              raft_journal_setup journal);

std::pair<journal_actor, peer_listener>
spawn_journal(caf::actor_system& system, actor_setup setup,
              etcd_journal_setup journal);

} // namespace althing::detail
