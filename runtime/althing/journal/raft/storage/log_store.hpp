#pragma once

#include "althing/journal/raft/core/types.hpp"
#include "althing/journal/raft/storage/record.hpp"
#include "althing/pb/disk.pb.h"

#include <deque>

namespace althing::detail::storage {

/// Raft's log and hard state, as records in preallocated segments. Nothing is
/// rewritten: a later record overrides the entries of earlier ones.
class log_store {
public:
  static bool is_segment(std::string_view name);

  log_store(directory& dir, uint64_t salt, uint64_t segment_size);

  /// Replays all segments, or starts the first. Call it once, before the rest.
  /// Entries are evicted down to `cached_weight`.
  raft::recovered recover(size_t cached_weight = SIZE_MAX);

  /// In place of `recover`: finds the same, but changes no file. Nothing can be
  /// appended afterwards.
  raft::recovered scan();

  /// The file and the offset where the intact records end.
  std::pair<std::string, uint64_t> tail() const;

  /// What recovery cut off, or would.
  size_t torn_bytes() const {
    return torn_bytes_;
  }

  /// Returns when the write is durable.
  void append(const raft::log_write& write);

  /// The entries from `first` on, to the end of the record that brings them to
  /// `weight`. None if the log does not have that entry.
  std::vector<raft::log_entry> read(log_index first, size_t weight);

  /// Removes old segments that hold no entry after `index`.
  void release(log_index index);

  /// The same for one segment. Returns false if there was none.
  bool release_one(log_index index);

  /// A `fatal_error` if a segment has been removed from outside.
  void check_files() const;

private:
  struct segment {
    uint64_t sequence;
    log_index highest;
  };

  /// Where some entries are. They hold up to the first of the next.
  struct location {
    log_index first;
    uint64_t sequence;
    uint64_t offset;
  };

  void note_record(log_index previous, size_t entries);
  raft::recovered replay(bool repairs, size_t cached_weight);
  void open_segment(uint64_t sequence, bool repairs);
  void replay_segment(raft::log& log, size_t cached_weight);
  void repair_tail();
  /// How far to write zeros behind the record that ends at `end_`.
  uint64_t plan_fill(size_t body_size);
  void close_segment();
  void start_segment(uint64_t room);
  [[noreturn]] void report_next_missing() const;
  uint64_t salt_of(uint64_t sequence) const;

  directory& dir_;
  uint64_t salt_;
  uint64_t segment_size_;
  std::deque<segment> segments_;
  std::deque<location> locations_;
  pb::HardState state_;
  size_t torn_bytes_ = 0;

  /// The newest segment.
  std::optional<record_file> file_;
  uint64_t capacity_ = 0;
  uint64_t last_record_ = 0;
  uint64_t end_ = 0;
  /// Zeros have been written up to here.
  uint64_t filled_to_ = 0;
  uint64_t small_in_a_row_ = 0;
  /// A final record at `end_` says that another segment follows.
  bool is_closed_ = false;
};

} // namespace althing::detail::storage
