#include "althing/journal/raft/storage/snapshot_store.hpp"

#include "althing/pb/disk.pb.h"

namespace althing::detail::storage {

namespace {

/// One huge sync at the end would stall the log's syncs behind it.
constexpr uint64_t sync_interval = 4 * limits::mib;

} // namespace

snapshot_store::snapshot_store(directory& dir, uint64_t salt)
  : dir_(dir), salt_(salt) {
}

raft::snapshot_point snapshot_store::recover() {
  if (!dir_.holds(file_name))
    return {};
  auto file = record_file::open(dir_, std::string{file_name},
                                file_kind::snapshot, salt_);
  auto record = file.read(header_size);
  auto header = file.parse<pb::SnapshotHeader>(record, header_size);
  std::vector<uint64_t> offsets;
  do {
    offsets.push_back(record.end);
    record = file.read(record.end);
  } while (!record.is_final);
  current_
    = snapshot{std::move(file),
               {raft::from_pb(header.covers()), raft::configuration_in(header)},
               {},
               std::move(offsets)};
  return current_->point;
}

std::optional<pb::SnapshotChunk> snapshot_store::read(uint64_t number) {
  if (!current_ || number >= current_->offsets.size())
    return std::nullopt;
  auto record = current_->file.read(current_->offsets[number]);
  return raft::make_chunk(current_->point, number, std::move(record.body),
                          record.is_final);
}

snapshot_store::store_result
snapshot_store::store_own(const pb::SnapshotChunk& chunk) {
  if (chunk.number() == 0)
    own_.reset();
  return store(own_, "snapshot-own", {}, chunk);
}

snapshot_store::store_result
snapshot_store::store_received(const raft::chunk_write& write) {
  return store(received_, "snapshot-received", write.sender_term, write.chunk);
}

snapshot_store::store_result
snapshot_store::store(std::optional<snapshot>& draft, const std::string& name,
                      raft::term source, const pb::SnapshotChunk& chunk) {
  auto covers = raft::from_pb(chunk.covers());
  if (!draft || draft->point.covers != covers || draft->source != source) {
    if (chunk.number() != 0)
      return {};
    draft.reset();
    auto file = record_file::create(dir_, name, file_kind::snapshot, salt_);
    pb::SnapshotHeader header;
    *header.mutable_covers() = chunk.covers();
    if (chunk.has_configuration())
      *header.mutable_configuration() = chunk.configuration();
    auto end = file.write(header_size, header.SerializeAsString());
    draft = snapshot{std::move(file),
                     {covers, raft::configuration_in(chunk)},
                     source,
                     {},
                     end};
  }
  if (chunk.number() != draft->offsets.size())
    return {draft->offsets.size(), std::nullopt};
  draft->offsets.push_back(draft->end);
  draft->end = draft->file.write(draft->end, chunk.data(), chunk.last());
  if (!chunk.last()) {
    if (draft->end - draft->synced >= sync_interval) {
      draft->file.raw().sync();
      draft->synced = draft->end;
    }
    return {draft->offsets.size(), std::nullopt};
  }
  auto finished = std::exchange(draft, std::nullopt);
  if (current_ && current_->point.covers.index >= covers.index) {
    dir_.remove(name + std::string{temporary_suffix});
  } else {
    finished->file.publish(std::string{file_name});
    current_ = std::move(finished);
  }
  return {0, current_->point};
}

} // namespace althing::detail::storage
