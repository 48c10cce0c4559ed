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
    althing/journal/change_queue.cpp
    althing/journal/enlistment.cpp
    althing/journal/founding.cpp
    althing/journal/raft_journal.cpp
    althing/journal/raft_snapshots.cpp
    althing/journal/voter_rules.cpp
    althing/raft/configuration.cpp
    althing/raft/core.cpp
    althing/raft/election.cpp
    althing/raft/follower.cpp
    althing/raft/leader.cpp
    althing/raft/log.cpp
    althing/raft/reconfiguration.cpp
    althing/raft/replication.cpp
    althing/storage/log_store.cpp
    althing/storage/posix_directory.cpp
    althing/storage/record.cpp
    althing/storage/snapshot_store.cpp
    althing/storage/voter_store.cpp
  LINKS althing_rules "${XXHASH_LIBRARY}")
target_include_directories(althing_journal
  SYSTEM PUBLIC "${XXHASH_INCLUDE_DIR}")

# The journal in etcd, without gRPC.
althing_library(althing_etcd_journal
  SOURCES
    althing/etcd/archiver.cpp
    althing/etcd/client.cpp
    althing/etcd/contacts.cpp
    althing/etcd/enrolment.cpp
    althing/etcd/layout.cpp
    althing/etcd/mirror.cpp
    althing/etcd/reader.cpp
    althing/etcd/rpc.cpp
    althing/etcd/writer.cpp
    althing/journal/etcd_journal.cpp
    althing/journal/etcd_leadership.cpp
  LINKS althing_journal)
althing_batch(althing_etcd_journal 6)
# By itself, so that a mutant can take its place.
set_source_files_properties(althing/etcd/writer.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
