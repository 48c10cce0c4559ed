# Raft, its files and backups, which include no CAF header.
althing_library(althing_journal
  SOURCES
    althing/backup/directory_writer.cpp
    althing/backup/download.cpp
    althing/backup/format.cpp
    althing/backup/inspect.cpp
    althing/backup/part_rewriter.cpp
    althing/backup/replay.cpp
    althing/backup/restore.cpp
    althing/journal/raft/change_queue.cpp
    althing/journal/raft/core/configuration.cpp
    althing/journal/raft/core/core.cpp
    althing/journal/raft/core/election.cpp
    althing/journal/raft/core/follower.cpp
    althing/journal/raft/core/leader.cpp
    althing/journal/raft/core/log.cpp
    althing/journal/raft/core/reconfiguration.cpp
    althing/journal/raft/core/replication.cpp
    althing/journal/raft/enlistment.cpp
    althing/journal/raft/founding.cpp
    althing/journal/raft/raft_journal.cpp
    althing/journal/raft/raft_snapshots.cpp
    althing/journal/raft/storage/log_store.cpp
    althing/journal/raft/storage/posix_directory.cpp
    althing/journal/raft/storage/posix_file.cpp
    althing/journal/raft/storage/record.cpp
    althing/journal/raft/storage/snapshot_store.cpp
    althing/journal/raft/storage/voter_store.cpp
    althing/journal/raft/voter_rules.cpp
  LINKS althing_rules "${XXHASH_LIBRARY}")
target_include_directories(althing_journal
  SYSTEM PUBLIC "${XXHASH_INCLUDE_DIR}")
althing_batch(althing_journal 32)
althing_reuse_headers(althing_journal althing_rules)

# The journal in etcd, without gRPC.
althing_library(althing_etcd_journal
  SOURCES
    althing/journal/etcd/archiver.cpp
    althing/journal/etcd/client.cpp
    althing/journal/etcd/contacts.cpp
    althing/journal/etcd/enrolment.cpp
    althing/journal/etcd/etcd_journal.cpp
    althing/journal/etcd/etcd_leadership.cpp
    althing/journal/etcd/layout.cpp
    althing/journal/etcd/mirror.cpp
    althing/journal/etcd/reader.cpp
    althing/journal/etcd/rpc.cpp
    althing/journal/etcd/writer.cpp
  LINKS althing_journal)
althing_batch(althing_etcd_journal 11)
althing_reuse_headers(althing_etcd_journal althing_rules)
