#include "althing/journal/raft/storage/log_store.hpp"

#include "althing/detail/check.hpp"
#include "althing/detail/names.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace althing::detail::storage {

namespace {

constexpr std::string_view prefix = "log-";

/// Enough for a preamble and a segment's header.
constexpr uint64_t first_records_room = sector_size;

constexpr uint64_t fill_step = 256 * limits::kib;
/// For records this large, writing the zeros costs more than it saves.
constexpr size_t unfilled_record_bytes = 8 * limits::kib;
/// Under load, a few small ones come between the large.
constexpr uint64_t small_records_before_fill = 16;

/// A record, and the empty one that closes the segment after it.
uint64_t room_for(size_t body_size) {
  return record_size(body_size) + record_size(0);
}

std::string name_of(uint64_t sequence) {
  return fmt::format("{}{:012}", prefix, sequence);
}

std::optional<uint64_t> sequence_of(std::string_view name) {
  if (!name.starts_with(prefix))
    return std::nullopt;
  auto sequence = parse_number(name.substr(prefix.size()));
  return sequence && name == name_of(*sequence) ? sequence : std::nullopt;
}

} // namespace

bool log_store::is_segment(std::string_view name) {
  return sequence_of(name).has_value();
}

log_store::log_store(directory& dir, uint64_t salt, uint64_t segment_size)
  : dir_(dir), salt_(salt), segment_size_(segment_size) {
}

raft::recovered log_store::recover(size_t cached_weight) {
  auto found = replay(true, cached_weight);
  if (file_)
    repair_tail();
  else
    start_segment(0);
  return found;
}

raft::recovered log_store::scan() {
  return replay(false, SIZE_MAX);
}

std::pair<std::string, uint64_t> log_store::tail() const {
  ALTHING_CHECK(!segments_.empty());
  return {name_of(segments_.back().sequence), end_};
}

raft::recovered log_store::replay(bool repairs, size_t cached_weight) {
  raft::log log;
  for (const auto& name : dir_.list()) {
    if (auto sequence = sequence_of(name)) {
      open_segment(*sequence, repairs);
      replay_segment(log, cached_weight);
    }
  }
  if (is_closed_)
    report_next_missing();
  if (file_) {
    if (!file_->is_torn_from(end_))
      file_->report_damage(end_, "a record fails its checksum");
    torn_bytes_ = file_->end_of_data(end_) - end_;
  }
  raft::peer_id vote{state_.vote(), directory_id{state_.vote_directory()}};
  return {{raft::term{state_.term()}, vote, log_index{state_.commit()}},
          std::move(log)};
}

void log_store::open_segment(uint64_t sequence, bool repairs) {
  if (file_ && sequence != segments_.back().sequence + 1)
    report_next_missing();
  auto next = record_file::open(dir_, name_of(sequence), file_kind::log,
                                salt_of(sequence));
  auto first = next.read(header_size);
  auto header = next.parse<pb::SegmentHeader>(first, header_size);
  if (file_ && header.previous_end() != end_)
    file_->report_damage(end_, "a record is missing or fails its checksum");
  if (next.raw().size() < header.size())
    next.report_damage(next.raw().size(), "the file was cut short");
  // A crash may have come before the mark was written, or before it was synced.
  if (file_ && repairs)
    close_segment();
  is_closed_ = false;
  segments_.push_back({sequence, log_index{}});
  state_ = header.state();
  file_ = std::move(next);
  capacity_ = header.size();
  last_record_ = header_size;
  end_ = first.end;
}

void log_store::replay_segment(raft::log& log, size_t cached_weight) {
  while (auto found = file_->try_read(end_)) {
    is_closed_ = found->is_final;
    if (is_closed_)
      return;
    auto record = file_->parse<pb::LogRecord>(*found, end_);
    state_ = record.state();
    // Without its predecessor, a record continues from a snapshot.
    auto previous = raft::from_pb(record.previous());
    if (!log.contains(previous))
      log = raft::log{previous};
    log.truncate_after(previous.index);
    for (auto& entry : *record.mutable_entries())
      log.append(raft::from_pb(std::move(entry)));
    log.evict(log.last().index, cached_weight);
    note_record(previous.index, static_cast<size_t>(record.entries_size()));
    last_record_ = std::exchange(end_, found->end);
  }
}

void log_store::repair_tail() {
  file_->erase_from(end_);
  // The last record may be only in the page cache. If its sync failed, the
  // kernel even takes it for clean, so it is written again.
  auto& raw = file_->raw();
  raw.write(last_record_, raw.read(last_record_, end_ - last_record_));
  raw.sync();
}

void log_store::append(const raft::log_write& write) {
  pb::LogRecord record;
  auto& state = *record.mutable_state();
  state.set_term(write.state.term.value);
  state.set_vote(write.state.vote.name);
  state.set_vote_directory(write.state.vote.directory.value);
  state.set_commit(write.state.commit.value);
  *record.mutable_previous() = raft::to_pb(write.previous);
  raft::append_to(*record.mutable_entries(), write.entries);
  auto body = record.SerializeAsString();
  if (end_ + room_for(body.size()) > capacity_)
    start_segment(room_for(body.size()));
  note_record(write.previous.index, write.entries.size());
  auto start = std::exchange(end_, end_ + record_size(body.size()));
  file_->append(start, body, plan_fill(body.size()));
  file_->raw().sync();
  state_ = std::move(state);
}

/// For the record at `end_`.
void log_store::note_record(log_index previous, size_t entries) {
  auto& [sequence, highest] = segments_.back();
  highest = std::max(highest, log_index{previous.value + entries});
  while (!locations_.empty() && locations_.back().first > previous)
    locations_.pop_back();
  if (entries > 0)
    locations_.push_back({previous.next(), sequence, end_});
}

std::vector<raft::log_entry> log_store::read(log_index first, size_t weight) {
  std::vector<raft::log_entry> entries;
  auto at = std::partition_point(
    locations_.begin(), locations_.end(),
    [first](const location& x) { return x.first <= first; });
  if (at == locations_.begin())
    return entries;
  std::optional<record_file> file;
  uint64_t opened = 0;
  size_t taken = 0;
  for (--at; at != locations_.end() && at->first <= first && taken < weight;
       ++at) {
    if (std::exchange(opened, at->sequence) != at->sequence)
      file = record_file::open(dir_, name_of(opened), file_kind::log,
                               salt_of(opened));
    auto record
      = file->parse<pb::LogRecord>(file->read(at->offset), at->offset);
    auto index = at->first;
    auto next = std::next(at);
    for (auto& entry : *record.mutable_entries()) {
      if (index == first && (next == locations_.end() || index < next->first)) {
        taken += entries.emplace_back(raft::from_pb(std::move(entry))).weight();
        ++first;
      }
      ++index;
    }
  }
  return entries;
}

// The first write to reserved space also changes the file system's metadata,
// which makes a sync half as slow again. So that is paid once for many records.
uint64_t log_store::plan_fill(size_t body_size) {
  small_in_a_row_ = body_size < unfilled_record_bytes ? small_in_a_row_ + 1 : 0;
  if (small_in_a_row_ < small_records_before_fill || end_ <= filled_to_)
    return 0;
  filled_to_ = std::min(end_ + fill_step, capacity_);
  return filled_to_;
}

void log_store::start_segment(uint64_t room) {
  auto sequence = segments_.empty() ? 1 : segments_.back().sequence + 1;
  pb::SegmentHeader header;
  header.set_sequence(sequence);
  header.set_size(std::max(segment_size_, first_records_room + room));
  header.set_previous_end(end_);
  *header.mutable_state() = state_;
  auto next = record_file::create(dir_, name_of(sequence), file_kind::log,
                                  salt_of(sequence));
  next.raw().allocate(header.size());
  auto end = next.write(header_size, header.SerializeAsString());
  next.publish(name_of(sequence));
  if (file_)
    close_segment();
  end_ = end;
  filled_to_ = 0;
  segments_.push_back({sequence, log_index{}});
  file_ = std::move(next);
  capacity_ = header.size();
}

// Without this mark, losing the newest file would pass for a shorter log.
void log_store::close_segment() {
  file_->write(end_, {}, true);
  file_->raw().sync();
}

void log_store::report_next_missing() const {
  throw fatal_error{fmt::format(
    "{} is missing", dir_.path_of(name_of(segments_.back().sequence + 1)))};
}

void log_store::release(log_index index) {
  while (release_one(index)) {
  }
}

bool log_store::release_one(log_index index) {
  if (segments_.size() < 2 || segments_.front().highest > index)
    return false;
  auto sequence = segments_.front().sequence;
  dir_.remove(name_of(sequence));
  // One at a time, so that a crash leaves no gap in the sequence.
  dir_.sync();
  segments_.pop_front();
  while (!locations_.empty() && locations_.front().sequence == sequence)
    locations_.pop_front();
  return true;
}

void log_store::check_files() const {
  for (const auto& each : segments_)
    dir_.require(name_of(each.sequence));
}

uint64_t log_store::salt_of(uint64_t sequence) const {
  return salt_ ^ (sequence << 32);
}

} // namespace althing::detail::storage
