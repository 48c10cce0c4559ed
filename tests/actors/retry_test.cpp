#include "actors/fixture.hpp"

namespace althing::testing {

ALTHING_CLUSTER_SUITE(retries);

TEST_P(retries, a_write_whose_reply_is_lost_applies_once) {
  found();
  add_client("c");
  auto before = put("c", "/a", "first");
  auto home = ask("c", status_request{}).as<node_status>().name;
  world.cut(home, "c");
  auto write = user.begin(registry("c"), put_request{"/a", "mine"});
  world.run_for(100ms);
  ASSERT_EQ(get("n2", "/a"), "mine");
  auto theirs = put("n2", "/a", "theirs");
  ASSERT_FALSE(write->has_arrived);
  EXPECT_EQ(user.await(write).as<put_result>().revision, before.next());
  EXPECT_EQ(get("c", "/a"), "theirs");
  EXPECT_EQ(current_revision("c"), theirs);
}

// A client that a slow journal keeps waiting moves on, and sends all again. If
// each copy queued for the journal too, it might never get an answer.
TEST_P(retries, a_retry_of_an_applied_write_does_not_wait_for_the_journal) {
  found();
  add_client("c");
  for (const auto& write : {put_request{.key = "/plain"},
                            put_request{.key = "/other/", .sequence = true}}) {
    auto before = put("c", "/a", "first");
    world.cut(ask("c", status_request{}).as<node_status>().name, "c");
    auto retried = user.begin(registry("c"), write);
    world.run_for(100ms);
    ASSERT_FALSE(retried->has_arrived);
    for (const auto& name : voters)
      world.set_disk(name, {.is_hung = true});
    world.run_for(600ms);
    ASSERT_TRUE(retried->has_arrived) << write.key;
    EXPECT_EQ(retried->as<put_result>().revision, before.next());
    for (const auto& name : voters)
      world.set_disk(name, {});
    world.heal();
    world.run_for(1s);
  }
}

TEST_P(retries, a_retry_gets_its_result_from_a_snapshot) {
  tuning().journal = {.snapshot_after_entries = 5, .retained_weight = 0};
  found();
  auto cut_off = followers()[0];
  auto head = leader();
  auto before = put(cut_off, "/a", "first");
  for (const auto& name : voters)
    world.cut(name, cut_off);
  auto write
    = user.begin(registry(cut_off),
                 put_request{.key = "/a", .value = "mine", .options = {60s}});
  world.run_for(1s);
  for (auto count = 0; count < 50; ++count)
    put(head, "/a", "theirs");
  world.disconnect(head, cut_off);
  world.heal();
  EXPECT_EQ(user.await(write).as<put_result>().revision, before.next());
  EXPECT_EQ(get(cut_off, "/a"), "theirs");
}

TEST_P(retries, a_write_that_may_have_reached_a_leader_is_outcome_unknown) {
  found();
  add_client("c");
  put("c", "/a", "1");
  auto head = leader();
  put(head, "/a", "2");
  for (const auto& name : followers())
    world.pause(name);
  auto direct = user.begin(registry(head), put_request{"/a", "3"});
  auto relayed = user.begin(registry("c"), put_request{"/a", "4"});
  EXPECT_FALSE(
    ALTHING_REJECTION(user.await(direct), outcome_unknown).message.empty());
  EXPECT_EQ(user.await(relayed).code(), errc::outcome_unknown);
}

TEST_P(retries, a_client_whose_record_was_evicted_registers_again) {
  tuning().registry.retries.clients = 4;
  found();
  add_client("c");
  put("c", "/a", "1");
  for (const auto* name : {"c1", "c2", "c3", "c4"}) {
    add_client(name);
    put(name, "/b", name);
  }
  auto before = current_revision("n1");
  EXPECT_EQ(put("c", "/a", "2"), before.next());
}

TEST_P(retries, a_retry_whose_record_was_evicted_is_never_run) {
  tuning().registry.retries.clients = 4;
  found();
  add_client("c");
  put("c", "/a", "first");
  for (const auto& name : voters)
    world.cut(name, "c");
  auto write = user.begin(registry("c"), put_request{"/a", "mine"});
  world.run_for(50ms);
  for (const auto* name : {"c1", "c2", "c3", "c4"}) {
    add_client(name);
    put(name, "/a", name);
  }
  for (const auto& name : voters)
    world.disconnect(name, "c");
  world.heal();
  EXPECT_EQ(user.await(write).code(), errc::outcome_unknown);
  EXPECT_EQ(get("n1", "/a"), "c4");
}

// Every attempt that ran shows as an event, so the history tells whether each
// answer was true.
TEST_P(retries, under_random_faults_each_answer_matches_what_was_applied) {
  tuning().journal = {.snapshot_after_entries = 40,
                      .retained_weight = 1'000,
                      .segment_size = 16 * limits::kib};
  tuning().registry.snapshot_part_weight = 2'000;
  found();
  add_worker("w");
  add_client("c");
  const std::vector<std::string> nodes{"n1", "n2", "n3", "w", "c"};
  auto& random = chance();
  std::vector<answer_ptr> writes;
  for (auto round = 0; round < 30; ++round) {
    const auto& victim = voters[random.below(3)];
    const auto& other = nodes[random.below(5)];
    auto fault = random.below(5);
    for (auto count = 0; count < 20; ++count) {
      const auto& via = nodes[random.below(5)];
      if (world.is_running(via))
        writes.push_back(user.begin(
          registry(via), put_request{.key = "/k",
                                     .value = std::to_string(writes.size()),
                                     .options = {random.between(5ms, 2s)}}));
      world.run_for(random.between(0ms, count < 10 ? 1ms : 100ms));
      if (count == 8 && fault == 0)
        world.power_off(victim);
      else if (count == 8 && fault == 1)
        world.pause(victim);
      else if (count == 8 && fault == 2)
        world.isolate(victim);
      else if (count == 8 && fault == 3)
        world.cut(victim, other);
      else if (count == 8)
        world.disconnect(victim, other);
    }
    world.heal();
    world.resume(victim);
    if (fault == 0)
      restart(victim);
  }
  world.run_for(5s);
  ask("n1", watch_request{.key = "/k", .from = revision{1}})
    .as<watch_started>();
  world.run_for(1s);
  std::map<size_t, revision> applied;
  for (const auto& update : user.seen().updates)
    for (const auto& each : update.events)
      EXPECT_TRUE(
        applied.emplace(std::stoul(each.entry.value), each.entry.revision)
          .second)
        << "write " << each.entry.value << " was applied twice";
  size_t acknowledged = 0;
  for (size_t number = 0; number < writes.size(); ++number) {
    const auto& write = *writes[number];
    ASSERT_TRUE(write.has_arrived);
    if (!write.error) {
      ++acknowledged;
      EXPECT_EQ(applied[number], write.as<put_result>().revision);
    } else if (write.code() != errc::outcome_unknown) {
      EXPECT_FALSE(applied.contains(number)) << describe(write.error);
    }
  }
  EXPECT_GT(acknowledged, writes.size() / 2);
  for (const auto& name : nodes)
    EXPECT_FALSE(world.failure_of(name)) << describe(world.failure_of(name));
}

} // namespace althing::testing
