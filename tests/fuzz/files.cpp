// A voter's files and a backup, damaged or with nonsense behind valid
// checksums. Reading them ends in a `fatal_error`, or in what was written.

#include "althing/backup/directory_writer.hpp"
#include "althing/backup/format.hpp"
#include "althing/backup/inspect.hpp"
#include "althing/backup/replay.hpp"
#include "althing/backup/restore.hpp"
#include "althing/detail/check.hpp"
#include "althing/journal/raft/storage/voter_store.hpp"
#include "althing/registry/state/writes.hpp"

#include "damage.hpp"
#include "fixed_environment.hpp"
#include "require.hpp"
#include "sparse_directory.hpp"
#include "targets.hpp"

namespace althing::detail::fuzz {

namespace {

constexpr uint64_t small_segment = 1024;
constexpr uint64_t wall_time_us = 1'800'000'000'000'000;

using texts = std::vector<std::string>;

/// Returns false after a `fatal_error`. Any other exception is a finding.
template <class Action>
bool succeeds(Action action) {
  try {
    action();
    return true;
  } catch (const fatal_error&) {
    return false;
  }
}

std::string text_of(const raft::log_entry& entry) {
  return std::to_string(entry.term.value) + ' ' + *entry.bytes
         + (entry.configuration ? entry.configuration->SerializeAsString()
                                : "");
}

/// What a start finds.
struct recovery {
  uint64_t term = 0;
  uint64_t base = 0;
  texts parts;
  texts entries;

  friend bool operator==(const recovery&, const recovery&) = default;
};

std::optional<recovery> recover(testing::memory_disk& disk) {
  recovery found;
  auto has_started = succeeds([&] {
    fixed_environment env;
    storage::voter_store store{disk.open(), "a", env, small_segment};
    auto [state, log] = store.take_recovered();
    found.term = state.term.value;
    found.base = log.base().index.value;
    while (auto chunk = store.snapshots().read(found.parts.size()))
      found.parts.push_back(chunk->data());
    for (const auto& entry :
         log.slice(log.base().index.next(), log.last().index, SIZE_MAX))
      found.entries.push_back(text_of(entry));
  });
  return has_started ? std::optional{found} : std::nullopt;
}

/// Writes a directory as a voter would, and remembers each state on the way.
class honest_writer {
public:
  honest_writer(testing::memory_disk& disk, bool is_founded)
    : store_(disk.open(), "a", env_, small_segment) {
    pb::Charter bootstrap;
    bootstrap.set_cluster(7);
    if (is_founded)
      store_.save_bootstrap(bootstrap);
  }

  uint64_t id() const {
    return store_.identity().directory();
  }

  void write(const script::Files::Write& next, std::vector<texts>& logs,
             recovery& latest) {
    auto log = logs.back();
    auto replaced = std::min<size_t>(next.replace(), log.size() - latest.base);
    log.resize(log.size() - replaced);
    terms_.resize(log.size() + 1);
    latest.term += latest.term == 0 || next.new_term() || replaced > 0 ? 1 : 0;
    raft::term term{latest.term};
    raft::log_write write{{term, {}, log_index{latest.base}}, last(), {}};
    for (auto entry : next.entries()) {
      entry.set_term(term.value);
      write.entries.push_back(raft::from_pb(std::move(entry)));
      log.push_back(text_of(write.entries.back()));
      terms_.push_back(term);
    }
    store_.log().append(write);
    if (!next.snapshot().empty() && log.size() > latest.base)
      take_snapshot(next, latest);
    latest.entries.assign(log.begin() + static_cast<ptrdiff_t>(latest.base),
                          log.end());
    logs.push_back(std::move(log));
  }

private:
  raft::position last() const {
    return {log_index{terms_.size() - 1}, terms_.back()};
  }

  void take_snapshot(const script::Files::Write& next, recovery& latest) {
    latest.base = last().index.value;
    latest.parts.clear();
    for (const auto& part : next.snapshot()) {
      pb::SnapshotChunk chunk;
      *chunk.mutable_covers() = raft::to_pb(last());
      chunk.set_number(latest.parts.size());
      chunk.set_data(latest.parts.emplace_back(part.SerializeAsString()));
      chunk.set_last(std::ssize(latest.parts) == next.snapshot_size());
      store_.snapshots().store_own(chunk);
    }
    store_.log().release(last().index);
  }

  fixed_environment env_;
  storage::voter_store store_;
  /// By index.
  std::vector<raft::term> terms_{1};
};

/// The snapshot is the latest or is gone, and the entries after it are those of
/// the log after one of the writes.
bool is_earlier_state(const recovery& found, const recovery& latest,
                      const std::vector<texts>& logs) {
  auto had_entries = [&found](const texts& log) {
    auto skipped = static_cast<ptrdiff_t>(std::min(found.base, log.size()));
    return found.entries == texts(log.begin() + skipped, log.end());
  };
  auto has_snapshot = found.base == latest.base && found.parts == latest.parts;
  return found.term <= latest.term
         && (has_snapshot || (found.base == 0 && found.parts.empty()))
         && std::any_of(logs.begin(), logs.end(), had_entries);
}

/// Restores into an empty directory, loads that, and lets all in it run out.
template <class Restore>
bool restores(Restore restore) {
  testing::memory_disk disk;
  sparse_directory target{disk.open()};
  fixed_environment env;
  if (!succeeds([&] { restore(target, env); })) {
    require(disk.names().empty(), "a restore that fails leaves nothing");
    return false;
  }
  storage::snapshot_store snapshots{target,
                                    storage::read_identity(target).directory()};
  raft::log log{snapshots.recover().covers};
  succeeds([&] {
    registry_state state;
    backup::replay(snapshots, log, state);
    pb::JournalEntry much_later;
    much_later.set_cluster_time_us(wall_time_us);
    begin_entry(state, much_later);
  });
  return true;
}

texts contents_of(const testing::memory_disk& disk) {
  texts all;
  for (const auto& name : disk.names())
    all.push_back(name + disk.contents(name));
  return all;
}

/// Returns whether `inspect` finds nothing wrong.
bool scan(testing::memory_disk& disk) {
  auto before = contents_of(disk);
  auto dir = disk.open();
  auto report = backup::inspect(*dir);
  restores([&](storage::directory& target, environment& env) {
    backup::directory_writer writer{target, env};
    backup::restore_survivor(*dir, writer, env, wall_time_us);
  });
  require(contents_of(disk) == before, "inspect and restore change nothing");
  return report.problems.empty() && report.identity->name() == "a";
}

void check_directory(const script::Files& script) {
  testing::memory_disk disk;
  std::vector<texts> logs{1};
  recovery latest;
  uint64_t id = 0;
  {
    honest_writer writer{disk, script.is_founded()};
    id = writer.id();
    for (const auto& next : script.writes())
      writer.write(next, logs, latest);
  }
  for (const auto& forgery : script.forgeries())
    forge_file(*disk.open(), id, forgery);
  auto intact = contents_of(disk);
  for (const auto& damage : script.damage())
    damage_file(disk, damage);
  auto is_intact = contents_of(disk) == intact;
  auto is_sound = scan(disk);
  auto found = recover(disk);
  require(found || !is_sound, "a node starts where inspect finds no problem");
  require(recover(disk) == found, "a second recovery agrees with the first");
  if (!script.forgeries().empty())
    return;
  require(!is_intact || found == latest, "intact files give all back");
  require(!found || is_earlier_state(*found, latest, logs),
          "damaged files give back nothing but what was written");
}

void check_backup(const script::Files& script) {
  auto intact = forge_backup(script.backup());
  auto bytes = intact;
  for (const auto& damage : script.backup_damage())
    bytes = damaged(std::move(bytes), damage);
  auto is_whole = [](const std::string& all) {
    return succeeds([&all] {
      backup::decoder input{"backup"};
      input.feed(all);
      input.finish();
    });
  };
  require(bytes == intact || !is_whole(intact) || !is_whole(bytes),
          "any damage to a backup is noticed");
  size_t at = 0;
  auto read = [&] {
    auto piece = bytes.substr(at, size_t{script.piece()} + 1);
    at += piece.size();
    return piece;
  };
  auto is_restored = restores([&](auto& target, environment& env) {
    backup::directory_writer writer{target, env};
    backup::restore_backup("backup", read, writer, env, wall_time_us);
  });
  require(!is_restored || is_whole(bytes), "only a whole backup is restored");
}

} // namespace

bool files(std::string_view input) {
  script::Files script;
  if (!parse_script(input, script))
    return false;
  if (!script.writes().empty() || !script.forgeries().empty())
    check_directory(script);
  if (!script.backup().empty())
    check_backup(script);
  return true;
}

} // namespace althing::detail::fuzz
