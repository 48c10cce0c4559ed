// Restoring into a new directory, and inspecting one.

#include "althing/backup/directory_writer.hpp"
#include "althing/backup/format.hpp"
#include "althing/backup/inspect.hpp"
#include "althing/backup/replay.hpp"
#include "althing/backup/restore.hpp"
#include "althing/detail/names.hpp"
#include "althing/journal/raft/core/core.hpp"
#include "althing/journal/raft/founding.hpp"
#include "althing/registry/state/edit.hpp"
#include "althing/registry/state/snapshot.hpp"
#include "althing/registry/state/writes.hpp"

#include "unit/consensus/store_fixture.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>

namespace althing::detail::backup {

namespace {

namespace fs = std::filesystem;

using althing::testing::memory_disk;
using storage::at;
using storage::strings;
using listing = std::map<std::string, std::string>;

constexpr uint64_t now_us = 1'800'000'000'000'000;

listing files_on(const memory_disk& disk) {
  listing all;
  for (const auto& name : disk.names())
    all[name] = disk.contents(name);
  return all;
}

listing keys_in(const registry_state& state, std::string_view root = "/") {
  listing all;
  state.keys.visit_tree(root, {}, [&all](const record_ptr& found) {
    all[std::string{found->key()}] = fmt::format(
      "{} {} {}", found->value(), found->revision.value, found->owner.value);
    return true;
  });
  return all;
}

/// An old cluster's registry, and the directory of its voter "a".
class old_cluster : public storage::store_fixture {
protected:
  void SetUp() override {
    old.bounds.snapshot_part_weight = 100;
    open();
    pb::Charter bootstrap;
    bootstrap.set_cluster(7);
    auto& founder = *bootstrap.add_founders();
    founder.set_name("a");
    founder.set_directory(store->identity().directory());
    store->save_bootstrap(bootstrap);
    pb::Request request;
    request.mutable_register_client();
    commit(request);
    request.mutable_join()->mutable_member()->set_name("a");
    request.mutable_join()->mutable_session()->set_ttl_ms(5000);
    commit(request);
    request.mutable_open_session()->set_ttl_ms(1000);
    request.mutable_open_session()->set_salt("salt");
    request.mutable_idempotency()->set_key("once");
    secret = commit(request).session().secret();
    put("/mine", secret);
    put("/kept");
    edit{old}.put("/_althing/future", "opaque", {});
    edit{old}.put("/_althing/membership", "opaque", {});
    take_snapshot(last, parts());
    put("/later");
  }

  pb::Reply commit(pb::Request request) {
    request.mutable_write_id()->set_client(1);
    request.mutable_write_id()->set_sequence(last.index.value);
    pb::Batch batch;
    *batch.add_requests() = request;
    pb::JournalEntry entry;
    entry.set_quota_bytes(limits::gib);
    entry.mutable_voters()->add_voters()->set_name("b");
    entry.add_batches(batch.SerializeAsString());
    write(last, 3, {entry.SerializeAsString()});
    begin_entry(old, entry);
    auto reply = apply_write(old, request);
    EXPECT_FALSE(reply.has_error()) << reply.error().message();
    return reply;
  }

  void put(const std::string& key, const std::string& session = {}) {
    pb::Request request;
    request.set_session(session);
    request.mutable_put()->set_key(key);
    request.mutable_put()->set_value("value");
    request.mutable_put()->set_type(session.empty() ? pb::PERSISTENT
                                                    : pb::EPHEMERAL);
    commit(request);
  }

  strings parts() {
    strings all;
    for (snapshot_writer writer{old}; !writer.is_done();)
      all.push_back(writer.next_part());
    return all;
  }

  std::string backup() {
    auto all = parts();
    encoder out;
    auto bytes = out.begin(make_header(cluster_id{7}, epoch{3}, all[0], 1));
    for (const auto& part : all)
      bytes += out.add(part);
    return bytes + out.finish();
  }

  restore_report restore_from(std::string bytes, uint64_t clock = now_us) {
    auto dir = target.open();
    directory_writer writer{*dir, env};
    return restore_backup(
      "file", [&bytes] { return std::exchange(bytes, {}); }, writer, env,
      clock);
  }

  restore_report restore_from_survivor() {
    auto dir = target.open();
    directory_writer writer{*dir, env};
    return restore_survivor(*disk.open(), writer, env, now_us);
  }

  /// What a node finds that starts on the target.
  registry_state restored() {
    storage::voter_store started{target.open(), "new", env, segment_size};
    registry_state found;
    replay(started.snapshots(), started.take_recovered().log, found);
    return found;
  }

  void damage(const std::string& name, size_t offset) {
    auto bytes = disk.contents(name);
    bytes.at(offset) ^= 1;
    disk.tamper(name, bytes);
  }

  inspection inspect_old() {
    store.reset();
    return inspect(*disk.open());
  }

  registry_state old;
  std::string secret;
  memory_disk target;
};

using restoring = old_cluster;
using inspecting = old_cluster;

TEST_F(restoring, gives_the_same_listing_for_a_hundred_thousand_keys) {
  old.bounds = {};
  for (int number = 0; number < 100'000; ++number)
    edit{old}.put("/many/" + std::to_string(number), "value", {});
  auto report = restore_from(backup());
  EXPECT_TRUE(keys_in(restored()) == keys_in(old));
  EXPECT_EQ(report.contents.keys, 100'003U);
  EXPECT_EQ(report.contents.source_revision, old.revision);
  EXPECT_EQ(report.source_cluster, cluster_id{7});
}

TEST_F(restoring, continues_every_counter_at_the_clock) {
  EXPECT_EQ(restore_from(backup()).epoch, epoch{now_us});
  auto found = restored();
  for (auto counter : {found.revision.value, found.last_session.value,
                       found.last_client, found.last_sequence})
    EXPECT_EQ(counter, now_us);
}

TEST_F(restoring, adds_a_margin_if_the_clock_is_behind_and_stays_below_2_53) {
  EXPECT_TRUE(stops_with([&] { restore_from(backup(), uint64_t{1} << 53); },
                         {"the clock"}));
  EXPECT_TRUE(stops_with([] { continue_counter(UINT64_MAX, 1); }, {"2^53"}));
  EXPECT_EQ(restore_from(backup(), 0).epoch, epoch{3 + counter_margin});
  EXPECT_EQ(restored().revision.value, old.revision.value + counter_margin);
}

TEST_F(restoring, drops_history_retries_and_members_but_no_other_reserved_key) {
  ASSERT_EQ(keys_in(old, members_key).size(), 2U);
  ASSERT_FALSE(old.idempotency.results().empty());
  restore_from(backup());
  registry_state found;
  storage::voter_store started{target.open(), "new", env, segment_size};
  for (uint64_t next = 0; auto chunk = started.snapshots().read(next); ++next)
    restore_part(found, chunk->data());
  EXPECT_EQ(found.history.oldest(), found.revision.next());
  EXPECT_TRUE(found.history.changes().empty());
  EXPECT_TRUE(found.retries.clients().empty());
  EXPECT_TRUE(found.idempotency.results().empty());
  EXPECT_TRUE(keys_in(found, members_key).empty());
  EXPECT_EQ(keys_in(found, reserved_key).size(), 2U);
}

TEST_F(restoring, keeps_an_old_session_unusable_until_it_runs_out) {
  restore_from(backup());
  auto found = restored();
  EXPECT_TRUE(found.sessions.authenticate(session_of(secret), secret));
  EXPECT_EQ(found.sessions.at(session_of(secret)).secret, "");
  pb::JournalEntry tick;
  tick.set_cluster_time_us(1'000'000);
  begin_entry(found, tick);
  EXPECT_TRUE(found.keys.find("/mine"));
  tick.set_cluster_time_us(1'000'001);
  begin_entry(found, tick);
  EXPECT_FALSE(found.keys.find("/mine"));
}

TEST_F(restoring, gives_a_cluster_of_one_under_the_name_of_its_next_start) {
  auto report = restore_from(backup());
  EXPECT_NE(report.cluster, report.source_cluster);
  {
    storage::voter_store started{target.open(), "z", env, segment_size};
    pb::NodeAddress self;
    self.set_name("z");
    self.set_address("z:1");
    founding rules{started.identity(), "data", self, founding_plan{}, env};
    EXPECT_EQ(rules.bootstrap().value().cluster(), report.cluster.value);
    started.save_bootstrap(*rules.bootstrap());
    raft::core core{rules.raft_settings(), env, started.take_recovered()};
    for (int step = 0; step < 4; ++step) {
      core.tick();
      if (core.take_work().write)
        core.written();
    }
    EXPECT_TRUE(core.is_leader());
    EXPECT_EQ(core.current_term().value, now_us + 1);
    EXPECT_EQ(core.log().configuration_at(core.commit())->peers(0).address(),
              "z:1");
  }
  EXPECT_TRUE(stops_with([&] { restored(); }, {"belongs to node z"}));
}

TEST_F(restoring, leaves_nothing_of_a_backup_that_is_cut_or_altered) {
  auto whole = backup();
  for (size_t offset = 0; offset < whole.size(); ++offset) {
    auto altered = whole;
    altered[offset] ^= 4;
    for (const auto& bytes : {whole.substr(0, offset), altered}) {
      ASSERT_TRUE(stops_with([&] { restore_from(bytes); }, {"file"}));
      ASSERT_EQ(target.names(), strings{}) << offset;
    }
  }
}

TEST_F(restoring, refuses_intact_records_that_are_no_snapshot) {
  pb::SnapshotPart orphan;
  orphan.mutable_counters();
  orphan.add_entries()->set_owner(9);
  for (const auto& part : strings{"", "\xFF", orphan.SerializeAsString()}) {
    encoder out;
    auto bytes = out.begin({});
    bytes += out.add(part);
    bytes += out.finish();
    EXPECT_TRUE(stops_with([&] { restore_from(bytes); }, {"part 1"}));
  }
}

TEST_F(restoring, refuses_a_target_that_is_not_empty_and_leaves_it_alone) {
  target.tamper("notes", "mine");
  EXPECT_TRUE(stops_with([&] { restore_from(backup()); }, {"not empty"}));
  EXPECT_EQ(files_on(target), (listing{{"notes", "mine"}}));
}

TEST_F(restoring, that_is_interrupted_anywhere_starts_no_node_with_less_data) {
  auto whole = backup();
  auto refusals = 0;
  auto is_done = false;
  for (size_t changes = 0; !is_done; ++changes) {
    ASSERT_LT(changes, 100U);
    target = {};
    target.fail_after(changes);
    is_done = !stops_with([&] { restore_from(whole); }, {"No space"});
    target.fail_after(std::nullopt);
    target.lose_power(env.chance);
    if (!is_done && target.names().empty())
      continue;
    if (!is_done && stops_with([&] { restored(); }, {"was interrupted"}))
      ++refusals;
    else
      ASSERT_EQ(keys_in(restored()), keys_in(old)) << changes;
  }
  EXPECT_GT(refusals, 10);
}

TEST_F(restoring, from_a_survivor_replays_its_whole_log_and_changes_no_file) {
  disk.fail_after(0);
  ASSERT_TRUE(stops_with([&] { append(std::string(100, 'x')); }, {"No space"}));
  disk.fail_after(std::nullopt);
  store.reset();
  auto before = files_on(disk);
  auto report = restore_from_survivor();
  EXPECT_EQ(keys_in(restored()), keys_in(old));
  EXPECT_EQ(report.source_cluster, cluster_id{7});
  EXPECT_EQ(report.contents.source_revision, old.revision);
  EXPECT_TRUE(files_on(disk) == before);
}

TEST_F(restoring, refuses_a_survivor_that_is_damaged_or_holds_nothing) {
  auto attempt = [this] {
    store.reset();
    restore_from_survivor();
  };
  damage("snapshot", 130);
  EXPECT_TRUE(stops_with(attempt, {"snapshot is damaged at offset"}));
  wipe();
  open();
  EXPECT_TRUE(stops_with(attempt, {"holds no data"}));
  EXPECT_EQ(target.names(), strings{});
}

TEST_F(inspecting, describes_a_sound_directory) {
  auto report = inspect_old();
  EXPECT_EQ(report.problems, strings{});
  EXPECT_EQ(report.identity.value().name(), "a");
  EXPECT_EQ(report.cluster, cluster_id{7});
  EXPECT_EQ(report.configuration.value().peers(0).name(), "a");
  EXPECT_EQ(report.log.value().state.vote.name, "b");
  EXPECT_EQ(report.log.value().state.commit, log_index{5});
  EXPECT_EQ(report.log.value().base, at(5, 3));
  EXPECT_EQ(report.log.value().last, at(6, 3));
  EXPECT_EQ(report.snapshot.value().bytes, disk.contents("snapshot").size());
  EXPECT_EQ(report.segments.at(0).bytes, segment_size);
  EXPECT_EQ(report.registry.value().keys, 3U);
  EXPECT_EQ(report.registry.value().sessions, 2U);
  EXPECT_FALSE(report.torn_tail);
}

TEST_F(inspecting, reports_a_torn_tail_and_repairs_nothing) {
  auto end = store->log().tail().second;
  disk.fail_after(0);
  ASSERT_TRUE(stops_with([&] { append(std::string(100, 'x')); }, {"No space"}));
  disk.fail_after(std::nullopt);
  disk.tamper("snapshot-own.tmp", "leftover");
  auto before = files_on(disk);
  auto report = inspect_old();
  EXPECT_EQ(report.problems, strings{});
  EXPECT_EQ(report.torn_tail.value().file, storage::first_segment);
  EXPECT_EQ(report.torn_tail.value().offset, end);
  EXPECT_TRUE(files_on(disk) == before);
}

TEST_F(inspecting, names_file_and_offset_of_damage_in_both_log_and_snapshot) {
  damage(storage::first_segment, 100);
  damage("snapshot", 65);
  auto problems = inspect_old().problems;
  ASSERT_EQ(problems.size(), 2U);
  EXPECT_TRUE(problems[0].starts_with("memory/" + storage::first_segment
                                      + " is damaged at offset 96"));
  EXPECT_TRUE(
    problems[1].starts_with("memory/snapshot is damaged at offset 32"));
}

TEST_F(inspecting, notices_that_a_restored_directory_has_lost_its_snapshot) {
  restore_from(backup());
  EXPECT_EQ(inspect(*target.open()).registry.value().keys, 3U);
  target.tamper("snapshot", std::nullopt);
  EXPECT_TRUE(inspect(*target.open())
                .problems.at(0)
                .ends_with("its snapshot or a log file is missing"));
}

class real_files : public old_cluster {
protected:
  void SetUp() override {
    old_cluster::SetUp();
    root = ::testing::TempDir() + "althing-restore-XXXXXX";
    ASSERT_NE(::mkdtemp(root.data()), nullptr);
  }

  void TearDown() override {
    fs::remove_all(root);
  }

  std::string save(const std::string& bytes) {
    std::ofstream{root + "/backup", std::ios::binary} << bytes;
    return root + "/backup";
  }

  std::string root;
};

TEST_F(real_files, a_refused_restore_removes_just_the_directories_it_made) {
  auto file = save(backup().substr(0, 400));
  fs::create_directory(root + "/old");
  for (const auto* path : {"/old/new/data/", "/old"})
    EXPECT_TRUE(stops_with([&] { restore(file, root + path, env, now_us); },
                           {"cut short"}));
  EXPECT_TRUE(fs::is_empty(root + "/old"));
}

TEST_F(real_files, a_directory_in_use_is_inspected_but_not_restored_from) {
  auto first = restore(save(backup()), root + "/one", env, now_us);
  auto again = [&] { return restore(root + "/one", root + "/two", env, 0); };
  auto held = storage::open_posix_directory(root + "/one");
  EXPECT_TRUE(inspect(root + "/one").is_in_use);
  EXPECT_TRUE(stops_with(again, {"a node is using it"}));
  held.reset();
  EXPECT_GT(again().epoch, first.epoch);
  for (const auto& file : fs::directory_iterator{root + "/two"})
    fs::permissions(file, fs::perms::owner_read);
  auto report = inspect(root + "/two");
  EXPECT_FALSE(report.is_in_use);
  EXPECT_EQ(report.registry.value().keys, 3U);
}

TEST_F(real_files, inspecting_a_missing_or_empty_directory_creates_nothing) {
  EXPECT_TRUE(
    inspect(root + "/none").problems.at(0).starts_with("cannot open"));
  EXPECT_TRUE(inspect(root).problems.at(0).ends_with("no 'identity' file"));
  EXPECT_TRUE(fs::is_empty(root));
}

} // namespace

} // namespace althing::detail::backup
