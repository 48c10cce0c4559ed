#include "actors/fixture.hpp"

namespace althing::testing {

ALTHING_CLUSTER_SUITE(recovery);

TEST_P(recovery, a_cluster_of_one_keeps_each_write_through_a_power_cut) {
  tuning().journal
    = {.snapshot_after_entries = 7, .segment_size = 2 * limits::kib};
  found(1);
  for (auto count = 0; count < 30; ++count) {
    put("n1", "/a", std::to_string(count));
    world.power_off("n1");
    restart("n1");
    EXPECT_EQ(get("n1", "/a"), std::to_string(count));
  }
}

TEST_P(recovery, all_that_was_acknowledged_survives_a_power_cut_everywhere) {
  tuning().journal
    = {.snapshot_after_entries = 10, .segment_size = 8 * limits::kib};
  found();
  auto cluster = ask("n1", status_request{}).as<node_status>().cluster;
  std::vector<answer_ptr> writes;
  for (size_t count = 0; count < 300; ++count) {
    writes.push_back(user.begin(registry(voters[count % 3]),
                                put_request{"/" + std::to_string(count), "v"}));
    world.run_for(300us);
  }
  std::erase_if(writes, [](const auto& x) { return !x->has_arrived; });
  ASSERT_GT(writes.size(), 200U);
  for (const auto& name : voters)
    world.power_off(name);
  for (const auto& name : voters)
    restart(name);
  for (const auto& write : writes)
    EXPECT_EQ(get("n2", write->as<put_result>().key), "v");
  EXPECT_EQ(ask("n3", status_request{}).as<node_status>().cluster, cluster);
}

TEST_P(recovery, a_voter_that_was_away_catches_up_from_a_snapshot_in_chunks) {
  tuning().journal = {.snapshot_after_entries = 10,
                      .retained_weight = 0,
                      .segment_size = 8 * limits::kib};
  tuning().registry.snapshot_part_weight = 1'000;
  found();
  world.kill("n3");
  auto held = open_session("n1");
  put_ephemeral("n1", "/e", held);
  for (auto count = 0; count < 200; ++count)
    put("n1", "/k/" + std::to_string(count), std::string(200, 'v'));
  EXPECT_THAT(machine("n1").disk.names(),
              ::testing::Not(::testing::Contains("log-000000000001")));
  restart("n3");
  ask("n3", transfer_request{"n3"});
  EXPECT_EQ(ask("n3", list_request{"/k"}).as<list_result>().entries.size(),
            200U);
  ask("n3", close_session_request{held}).as<empty_result>();
  EXPECT_FALSE(get("n3", "/e"));
}

TEST_P(recovery, a_node_whose_disk_fills_stops_tells_its_host_and_can_return) {
  found();
  auto full = leader();
  auto other = followers()[0];
  world.set_disk(full, {.is_full = true});
  for (auto count = 0; count < 10; ++count)
    put(other, "/a", std::to_string(count));
  EXPECT_FALSE(world.is_running(full));
  EXPECT_THAT(
    details_of<node_failed_details>(world.failure_of(full)).value().message,
    HasSubstr("No space left"));
  world.set_disk(full, {});
  restart(full);
  EXPECT_EQ(get(full, "/a"), "9");
}

TEST_P(recovery, a_cluster_is_founded_only_with_every_voter) {
  node_options options{
    .voters = {{"n1", "n1:7400"}, {"n2", "n2:7400"}, {"n3", "n3:7400"}}};
  for (const auto* name : {"n1", "n2", "n3"}) {
    if (world.is_running("n2")) {
      EXPECT_EQ(ask("n1", put_request{"/a"}).code(), errc::no_leader);
    }
    options.name = name;
    ASSERT_FALSE(world.start(options));
  }
  put("n1", "/a", "1");
}

TEST_P(recovery, a_wiped_voter_does_not_vote_and_says_how_to_rejoin) {
  found();
  for (const auto& wiped : {"n1", "n3"}) {
    world.kill(wiped);
    auto original = std::exchange(machine(wiped).disk, {});
    restart(wiped);
    world.run_for(1s);
    EXPECT_FALSE(world.is_running(wiped));
    EXPECT_THAT(describe(world.failure_of(wiped)), HasSubstr("To rejoin"));
    machine(wiped).disk = original;
    restart(wiped);
    await_joined(wiped);
  }
}

TEST_P(recovery, a_worker_refuses_a_cluster_that_is_not_its_own) {
  found(1);
  add_worker("w");
  world.kill("n1");
  world.wipe_disk("n1");
  restart("n1");
  put("n1", "/a", "another cluster");
  EXPECT_EQ(ask("w", get_request{"/a"}).code(), errc::no_leader);
  EXPECT_THAT(world.log(), HasSubstr("different clusters"));
}

TEST_P(recovery, a_seed_replays_exactly) {
  auto run = [](uint64_t seed) {
    simulation replay{seed};
    node_options options{.voters
                         = {{"a", "a:7400"}, {"b", "b:7400"}, {"c", "c:7400"}}};
    for (const auto* name : {"a", "b", "c"}) {
      options.name = name;
      EXPECT_FALSE(replay.start(options));
    }
    replay.run_for(1s);
    replay.power_off("a");
    replay.run_for(7s);
    return replay.log() + std::to_string(engine::of(replay).digest());
  };
  EXPECT_EQ(run(GetParam()), run(GetParam()));
  EXPECT_NE(run(GetParam()), run(GetParam() + 1));
}

namespace {

class full_disk : public cluster_test {
protected:
  using messages = std::vector<std::string>;

  void found_with_small_snapshots() {
    tuning().journal = {.snapshot_after_entries = 4, .retained_weight = 0};
    tuning().registry.history.changes = 2;
    found();
  }

  void write() {
    put("n1", "/a", std::to_string(++written_));
  }

  /// Fills the disk of n3 after so many more changes. That must stop it, and
  /// leave it able to return. Returns what it said.
  std::string fill_after(size_t changes) {
    SCOPED_TRACE(changes);
    machine("n3").disk.fail_after(changes);
    // What waits behind a cut would spare it a snapshot.
    for (const auto* other : {"n1", "n2"})
      world.disconnect(other, "n3");
    world.heal();
    for (auto count = 0; count < 100 && world.is_running("n3"); ++count) {
      write();
      world.run_for(20ms);
    }
    EXPECT_FALSE(world.is_running("n3"));
    auto said = describe(world.failure_of("n3"));
    EXPECT_THAT(said, HasSubstr("No space left"));
    write();
    machine("n3").disk.fail_after(std::nullopt);
    restart("n3");
    EXPECT_EQ(get("n3", "/a"), std::to_string(written_));
    return said;
  }

private:
  int written_ = 0;
};

ALTHING_RUN_WITH_SEEDS(full_disk, 3);

} // namespace

TEST_P(full_disk, stops_a_node_that_truncates_its_log) {
  found();
  for (size_t changes = 0; changes < 6; ++changes) {
    ask("n3", transfer_request{"n3"}).as<leadership>();
    put("n3", "/b", "kept");
    world.isolate("n3");
    ASSERT_EQ(ask("n3", put_request{.key = "/b", .options = {1s}}).code(),
              errc::outcome_unknown);
    write();
    fill_after(changes);
    EXPECT_EQ(get("n3", "/b"), "kept");
  }
}

TEST_P(full_disk, stops_a_node_that_appends_or_takes_a_snapshot) {
  found_with_small_snapshots();
  messages said;
  for (size_t changes = 0; changes < 30; ++changes)
    said.push_back(fill_after(changes));
  EXPECT_THAT(said, ::testing::Contains(HasSubstr("/log-")));
  EXPECT_THAT(said, ::testing::Contains(HasSubstr("/snapshot-own")));
}

TEST_P(full_disk, stops_a_node_that_installs_a_snapshot) {
  found_with_small_snapshots();
  messages said;
  for (size_t changes = 0; changes < 12; ++changes) {
    world.isolate("n3");
    world.run_for(1s);
    for (auto count = 0; count < 20; ++count)
      write();
    said.push_back(fill_after(changes));
  }
  EXPECT_THAT(said.front(), HasSubstr("/snapshot-received"));
  EXPECT_THAT(said.back(), ::testing::Not(HasSubstr("/snapshot-received")));
}

} // namespace althing::testing
