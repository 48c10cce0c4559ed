#pragma once

#include "althing/journal/raft/storage/voter_store.hpp"
#include "althing/testing/memory_disk.hpp"

#include "unit/consensus/manual_environment.hpp"

namespace althing::detail::storage {

using strings = std::vector<std::string>;

inline const std::string first_segment = "log-000000000001";
inline const std::string second_segment = "log-000000000002";
inline const std::string third_segment = "log-000000000003";

/// Two of these do not fit in one segment.
inline std::string large(char filler) {
  auto bytes = std::string(1200, filler);
  return bytes;
}

inline raft::position at(uint64_t index, uint64_t term) {
  return {log_index{index}, raft::term{term}};
}

/// The store of node "a" on a disk in memory.
class store_fixture : public ::testing::Test {
protected:
  static constexpr uint64_t segment_size = 2048;

  /// What a restart finds.
  struct contents {
    uint64_t term = 0;
    strings parts;
    uint64_t base = 0;
    strings entries;

    friend bool operator==(const contents&, const contents&) = default;
  };

  void wipe() {
    store.reset();
    disk = {};
  }

  contents open(const std::string& name = "a") {
    store.reset();
    store.emplace(disk.open(), name, env, segment_size);
    auto recovered = store->take_recovered();
    const auto& log = recovered.log;
    state = recovered.state;
    last = log.last();
    contents found{state.term.value, {}, log.base().index.value, {}};
    while (auto chunk = store->snapshots().read(found.parts.size()))
      found.parts.push_back(chunk->data());
    for (const auto& entry :
         log.slice(log.base().index.next(), last.index, SIZE_MAX))
      found.entries.push_back(*entry.bytes);
    return found;
  }

  ::testing::AssertionResult
  is_refused(std::initializer_list<std::string> phrases) {
    return stops_with([this] { open(); }, phrases);
  }

  void write(raft::position previous, uint64_t term, const strings& entries) {
    raft::log_write next{
      {raft::term{term}, {"b", directory_id{7}}, previous.index}, previous, {}};
    for (const auto& bytes : entries)
      next.entries.push_back({raft::term{term}, make_payload(bytes)});
    store->log().append(next);
    last = at(previous.index.value + entries.size(), term);
  }

  void append(const std::string& bytes) {
    write(last, std::max<uint64_t>(last.term.value, 1), {bytes});
  }

  static pb::SnapshotChunk chunk_of(raft::position covers, const strings& parts,
                                    size_t number) {
    pb::SnapshotChunk chunk;
    *chunk.mutable_covers() = raft::to_pb(covers);
    chunk.set_number(number);
    chunk.set_data(parts.at(number));
    chunk.set_last(number + 1 == parts.size());
    return chunk;
  }

  void take_snapshot(raft::position covers, const strings& parts) {
    for (size_t number = 0; number < parts.size(); ++number)
      store->snapshots().store_own(chunk_of(covers, parts, number));
  }

  void install(raft::position covers, const strings& parts) {
    for (size_t number = 0; number < parts.size(); ++number)
      store->snapshots().store_received(
        {covers.term, chunk_of(covers, parts, number)});
  }

  /// One entry in each.
  void fill_three_segments() {
    open();
    for (auto filler : {'a', 'b', 'c'})
      append(large(filler));
  }

  manual_environment env;
  althing::testing::memory_disk disk;
  std::optional<voter_store> store;
  raft::hard_state state;
  raft::position last;
};

} // namespace althing::detail::storage
