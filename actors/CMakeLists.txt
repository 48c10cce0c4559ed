# The rules, which include no CAF header.
althing_library(althing_rules
  SOURCES
    althing/coordination/candidacy.cpp
    althing/coordination/kept_session.cpp
    althing/coordination/lock_claim.cpp
    althing/coordination/lock_observer.cpp
    althing/coordination/name_observer.cpp
    althing/coordination/resuming_watch.cpp
    althing/coordination/task.cpp
    althing/hosting/count_saver.cpp
    althing/hosting/instance_host.cpp
    althing/hosting/name_host.cpp
    althing/jobs/balance.cpp
    althing/jobs/planner.cpp
    althing/jobs/scheduler.cpp
    althing/leader/producer.cpp
    althing/leader/producer_levels.cpp
    althing/leader/support_check.cpp
    althing/mail/destination.cpp
    althing/mail/dispatcher.cpp
    althing/mail/rpc_client.cpp
    althing/mail/send_forms.cpp
    althing/mail/send_queue.cpp
    althing/mail/target_mirror.cpp
    althing/membership/keep_alive.cpp
    althing/membership/member_mirror.cpp
    althing/membership/member_table.cpp
    althing/membership/releases.cpp
    althing/metrics/collector.cpp
    althing/metrics/diagnosis.cpp
    althing/metrics/ledger.cpp
    althing/metrics/member_checker.cpp
    althing/metrics/pull_gate.cpp
    althing/metrics/tally.cpp
    althing/node/logger.cpp
    althing/recorder.cpp
    althing/registry/backup_server.cpp
    althing/registry/hash_monitor.cpp
    althing/registry/history_trimmer.cpp
    althing/registry/modules/count_rules.cpp
    althing/registry/modules/entity_rules.cpp
    althing/registry/modules/entity_table.cpp
    althing/registry/modules/job_reads.cpp
    althing/registry/modules/job_rules.cpp
    althing/registry/modules/job_table.cpp
    althing/registry/modules/key_reads.cpp
    althing/registry/modules/key_rules.cpp
    althing/registry/modules/level_rules.cpp
    althing/registry/modules/lock_rules.cpp
    althing/registry/modules/lock_table.cpp
    althing/registry/modules/member_rules.cpp
    althing/registry/modules/modules.cpp
    althing/registry/modules/name_rules.cpp
    althing/registry/modules/placement_rules.cpp
    althing/registry/modules/rights_rules.cpp
    althing/registry/modules/row_rules.cpp
    althing/registry/modules/session_rules.cpp
    althing/registry/modules/session_table.cpp
    althing/registry/plain_batches.cpp
    althing/registry/relay.cpp
    althing/registry/replica.cpp
    althing/registry/replica_petitions.cpp
    althing/registry/service.cpp
    althing/registry/state/edit.cpp
    althing/registry/state/idempotency_table.cpp
    althing/registry/state/key_store.cpp
    althing/registry/state/key_tree.cpp
    althing/registry/state/key_view.cpp
    althing/registry/state/reads.cpp
    althing/registry/state/record.cpp
    althing/registry/state/retry_table.cpp
    althing/registry/state/snapshot.cpp
    althing/registry/state/stored_reply.cpp
    althing/registry/state/writes.cpp
    althing/registry/watch_hub.cpp
    althing/requests/caller.cpp
    althing/requests/entity_checks.cpp
    althing/requests/job_checks.cpp
    althing/requests/key_checks.cpp
    althing/requests/member_checks.cpp
    althing/requests/operations.cpp
    althing/requests/outbox.cpp
    althing/requests/plain_request.cpp
    althing/requests/request_table.cpp
    althing/requests/rights.cpp
    althing/requests/rights_checks.cpp
    althing/requests/validation.cpp
    althing/rights/ownership.cpp
    althing/rights/permissions.cpp
    althing/rights/rights_guard.cpp
    althing/rights/rights_mirror.cpp
    althing/rights/rights_table.cpp
    althing/rights/rights_waiter.cpp
    althing/sharding/host_detector.cpp
    althing/sharding/shard_balancer.cpp
    althing/sharding/shard_directory.cpp
    althing/sharding/shard_planner.cpp
    althing/sharding/shard_sender.cpp
    althing/sharding/sharded_host.cpp
    althing/sharding/type_describer.cpp
    althing/sharding/type_offers.cpp
    althing/sharding/type_resolver.cpp
    althing/entities/activation_cache.cpp
    althing/entities/call_records.cpp
    althing/entities/call_router.cpp
    althing/entities/database_session.cpp
    althing/entities/database_store.cpp
    althing/entities/entity_host.cpp
    althing/entities/listing_router.cpp
    althing/entities/entity_json.cpp
    althing/entities/hosted_type.cpp
    althing/entities/journal_store.cpp
    althing/entities/message_outbox.cpp
    althing/entities/output_gate.cpp
    althing/entities/shard.cpp
    althing/entities/shard_calls.cpp
    althing/entities/shard_listings.cpp
    althing/entities/shard_messages.cpp
    althing/entities/shard_timers.cpp
    althing/entities/store_batcher.cpp
    althing/entities/store_set.cpp
    althing/entities/stored_entity.cpp
    althing/entities/turn.cpp
    althing/entities/turn_watch.cpp
    althing/entity_context.cpp
  LINKS althing_messages absl::btree "${XXHASH_LIBRARY}")
target_include_directories(althing_rules SYSTEM PUBLIC "${XXHASH_INCLUDE_DIR}")
althing_batch(althing_rules 32)
set(common_headers
  <althing/pb/journal.pb.h> <althing/pb/wire.pb.h> <absl/container/btree_map.h>
  <absl/container/btree_set.h> <fmt/format.h> <deque> <list> <variant>)
althing_precompile(althing_rules ${common_headers})

# All that includes CAF.
althing_library(althing_actors LINKS althing_rules CAF::core CAF::io)
althing_group(althing_actors public_types
  ../messages/althing/error.cpp
  althing/node/types.cpp
  althing/registry/facade/actor_tasks.cpp
  althing/registry/facade/facade.cpp
  althing/registry/facade/local_watches.cpp)
althing_group(althing_actors cluster
  althing/leader/leader_actor.cpp
  althing/membership/membership_actor.cpp
  althing/registry/relay_actor.cpp
  althing/registry/replica_actor.cpp)
althing_group(althing_actors hosting
  althing/hosting/host_actor.cpp
  althing/hosting/instance_runner.cpp
  althing/hosting/local_names.cpp
  althing/locator.cpp
  althing/mail/payloads.cpp
  althing/mail/router_actor.cpp
  althing/mail/router_inbox.cpp
  althing/metrics/metrics_actor.cpp)
althing_group(althing_actors entities
  althing/entities/entity_actor.cpp
  althing/entity.cpp
  althing/sharding/sharded_runner.cpp
  althing/sharding/sharding_actor.cpp)
althing_optimise_lightly(althing_actors)
althing_precompile(althing_actors ${common_headers}
  <althing/type_ids.hpp> <caf/typed_event_based_actor.hpp>)
