# The rules, which include no CAF header.
althing_library(althing_rules
  SOURCES
    althing/coordination/candidacy.cpp
    althing/coordination/follower.cpp
    althing/coordination/kept_session.cpp
    althing/coordination/lock_claim.cpp
    althing/coordination/lock_observer.cpp
    althing/coordination/task.cpp
    althing/leader/producer.cpp
    althing/membership/member_mirror.cpp
    althing/membership/member_table.cpp
    althing/membership/presence.cpp
    althing/registry/edit.cpp
    althing/registry/idempotency_table.cpp
    althing/registry/key_rules.cpp
    althing/registry/key_store.cpp
    althing/registry/lock_rules.cpp
    althing/registry/lock_table.cpp
    althing/registry/reads.cpp
    althing/registry/replica.cpp
    althing/registry/retry_table.cpp
    althing/registry/session_rules.cpp
    althing/registry/session_table.cpp
    althing/registry/snapshot.cpp
    althing/registry/watch_hub.cpp
    althing/registry/writes.cpp
    althing/requests/caller.cpp
    althing/requests/key_checks.cpp
    althing/requests/outbox.cpp
    althing/requests/relay.cpp
    althing/requests/request_table.cpp
    althing/requests/service.cpp
    althing/requests/validation.cpp
  LINKS althing_messages absl::btree)

althing_library(althing_actors
  SOURCES
    althing/shell/actor_tasks.cpp
    althing/shell/leader_actor.cpp
    althing/shell/local_watches.cpp
    althing/shell/membership_actor.cpp
    althing/shell/registry_actor.cpp
  LINKS althing_rules)
