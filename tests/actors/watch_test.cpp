#include "actors/fixture.hpp"

namespace althing::testing {

ALTHING_CLUSTER_SUITE(watches);

namespace {

/// Shows only between two parts of a snapshot.
bool is_installing(const simulated_machine& node) {
  auto names = node.disk.names();
  return std::any_of(names.begin(), names.end(), [](const std::string& x) {
    return x.starts_with("snapshot-received");
  });
}

} // namespace

TEST_P(watches, each_scope_gets_its_own_events_in_order) {
  found();
  add_worker("w");
  agent key{world};
  agent descendants{world};
  agent root{world};
  ask("w", watch_request{"/a"}).as<watch_started>();
  key.ask(registry("n2"), watch_request{"/a", watch_scope::key});
  descendants.ask(registry("n3"),
                  watch_request{"/a", watch_scope::descendants});
  root.ask(registry("n1"), watch_request{"/"});
  put("n1", "/a", "1");
  put("n2", "/ab", "2");
  put("n3", "/a/b/c", "3");
  put("w", "/a", "4");
  ask("n1", delete_request{"/a/b/c"});
  add_worker("unseen");
  world.run_for(100ms);
  EXPECT_THAT(user.events(), ElementsAre("add /a=1", "add /a/b/c=3",
                                         "update /a=4", "remove /a/b/c=3"));
  EXPECT_THAT(key.events(), ElementsAre("add /a=1", "update /a=4"));
  EXPECT_THAT(descendants.events(),
              ElementsAre("add /a/b/c=3", "remove /a/b/c=3"));
  EXPECT_EQ(root.events().size(), 5U);
}

TEST_P(watches, a_watch_without_a_start_begins_after_all_acknowledged_writes) {
  found();
  auto lagging = followers()[0];
  auto head = leader();
  world.pause(lagging);
  auto written = put(head, "/a", "before");
  auto start = user.begin(registry(lagging), watch_request{"/a"});
  world.resume(lagging);
  EXPECT_EQ(user.await(start).as<watch_started>().revision, written);
  put(head, "/a", "after");
  world.run_for(100ms);
  EXPECT_THAT(user.events(), ElementsAre("update /a=after"));
}

TEST_P(watches, a_first_listing_is_atomic_however_large_and_whatever_goes_on) {
  found();
  add_client("c");
  auto filler = std::string(100 * limits::kib, 'x');
  for (auto count = 10; count < 40; ++count)
    put("n1", "/a/" + std::to_string(count), filler);
  ask("c", watch_request{.key = "/a", .initial = true}).as<watch_started>();
  auto last = ask("n1", delete_request{"/a/39"}).as<delete_result>().revision;
  world.run_for(1s);
  const auto& updates = user.seen().updates;
  ASSERT_EQ(updates.size(), 2U);
  EXPECT_TRUE(updates[0].initial);
  EXPECT_EQ(updates[0].events.size(), 30U);
  EXPECT_EQ(updates[0].revision, last.previous());
  EXPECT_FALSE(updates[1].initial);
  EXPECT_EQ(updates[1].events.at(0).kind, event_kind::remove);
}

TEST_P(watches, an_empty_listing_is_delivered_too) {
  found(1);
  ask("n1", watch_request{.key = "/none", .initial = true}).as<watch_started>();
  world.run_for(3s);
  ASSERT_EQ(user.seen().updates.size(), 1U);
  EXPECT_TRUE(user.seen().updates[0].initial);
}

TEST_P(watches, a_large_revision_is_not_split_even_if_the_node_dies_meanwhile) {
  found();
  add_client("c");
  auto held = open_session("c");
  for (auto count = 0; count < 20; ++count)
    ask("c", put_request{"/e/" + std::to_string(count),
                         std::string(200 * limits::kib, 'x'),
                         key_type::ephemeral, held});
  ask("c", transfer_request{"n3"}).as<leadership>();
  ask("c", watch_request{"/e"}).as<watch_started>();
  ask("n3", close_session_request{held}).as<empty_result>();
  world.run_for(2ms);
  world.kill("n1");
  world.run_for(2s);
  ASSERT_EQ(user.seen().updates.size(), 1U);
  EXPECT_EQ(user.seen().updates[0].events.size(), 20U);
}

TEST_P(watches, a_watch_resumes_from_a_revision_at_any_node) {
  found();
  put("n1", "/a", "1");
  auto second = put("n1", "/a", "2");
  put("n1", "/a", "3");
  for (const auto& name : voters) {
    agent watcher{world};
    watcher.ask(registry(name), watch_request{.key = "/a", .from = second});
    world.run_for(100ms);
    EXPECT_THAT(watcher.events(), ElementsAre("update /a=2", "update /a=3"));
  }
}

TEST_P(watches, a_watch_that_resumes_at_a_lagging_node_never_goes_backwards) {
  found();
  auto lagging = followers()[0];
  auto head = leader();
  world.isolate(lagging);
  put(head, "/a", "old");
  auto seen = put(head, "/a", "seen");
  auto start = user.begin(registry(lagging),
                          watch_request{.key = "/a", .from = seen.next()});
  world.run_for(1500ms);
  ASSERT_LT(ask(lagging, status_request{}).as<node_status>().revision, seen);
  world.heal();
  EXPECT_EQ(user.await(start).as<watch_started>().revision, seen);
  put(head, "/a", "new");
  world.run_for(1s);
  EXPECT_THAT(user.events(), ElementsAre("update /a=new"));
}

TEST_P(watches, a_watch_that_resumes_during_an_install_never_goes_backwards) {
  tuning().journal = {.snapshot_after_entries = 5, .retained_weight = 0};
  tuning().registry.snapshot_part_weight = 500;
  found();
  auto lagging = followers()[0];
  auto head = leader();
  world.kill(lagging);
  world.run_for(500ms);
  auto seen = put(head, "/a", "seen");
  std::vector<std::string> expected;
  for (auto count = 0; count < 30; ++count) {
    put(head, "/a", std::to_string(count));
    expected.push_back("update /a=" + std::to_string(count));
  }
  restart(lagging);
  ASSERT_TRUE(
    world.run_until([&] { return is_installing(machine(lagging)); }, 2s));
  auto started = ask(lagging, watch_request{.key = "/a", .from = seen.next()});
  EXPECT_EQ(started.as<watch_started>().revision, seen);
  world.run_for(1s);
  EXPECT_EQ(user.events(), expected);
}

TEST_P(watches, a_watch_from_a_future_revision_waits_for_it) {
  found(1);
  auto first = put("n1", "/a", "1");
  ask("n1", watch_request{.key = "/a", .from = first.next().next()});
  put("n1", "/a", "2");
  put("n1", "/a", "3");
  world.run_for(10ms);
  EXPECT_THAT(user.events(), ElementsAre("update /a=3"));
}

TEST_P(watches, history_that_is_gone_is_compacted_and_names_the_oldest) {
  tuning().registry.history.changes = 3;
  found(1);
  revision last;
  for (auto count = 0; count < 10; ++count)
    last = put("n1", "/a", std::to_string(count));
  auto oldest
    = ALTHING_REJECTION(
        ask("n1", watch_request{.key = "/a", .from = revision{1}}), compacted)
        .oldest;
  EXPECT_EQ(oldest.value, last.value - 2);
  ask("n1", watch_request{.key = "/a", .from = oldest}).as<watch_started>();
  world.run_for(10ms);
  EXPECT_EQ(user.events().size(), 3U);
}

TEST_P(watches, a_slow_watcher_delays_nobody_and_is_told_when_it_falls_behind) {
  tuning().registry.history.changes = 5;
  found();
  add_worker("w");
  for (const auto* node : {"n1", "w"}) {
    agent slow{world};
    agent quick{world};
    slow.seen().is_stalled = true;
    slow.ask(registry(node), watch_request{"/a"});
    quick.ask(registry(node), watch_request{"/a"});
    for (auto count = 0; count < 20; ++count)
      put(node, "/a", "v");
    world.run_for(100ms);
    EXPECT_EQ(quick.events().size(), 20U);
    EXPECT_EQ(slow.seen().updates.size(), 1U);
    slow.catch_up();
    world.run_for(100ms);
    ASSERT_EQ(slow.seen().endings.size(), 1U);
    EXPECT_EQ(code_of(slow.seen().endings[0].reason), errc::compacted);
  }
}

TEST_P(watches, a_quiet_watch_outlives_any_amount_of_other_changes) {
  tuning().registry.history.changes = 2;
  found(1);
  ask("n1", watch_request{"/quiet"}).as<watch_started>();
  for (auto count = 0; count < 20; ++count)
    put("n1", "/loud", "v");
  put("n1", "/quiet", "1");
  world.run_for(10ms);
  EXPECT_THAT(user.events(), ElementsAre("add /quiet=1"));
}

TEST_P(watches, a_node_without_a_leader_for_three_seconds_ends_its_watches) {
  found();
  add_worker("w");
  auto written = put("n1", "/a", "1");
  for (const auto* node : {"n2", "w"})
    ask(node, watch_request{"/a"}).as<watch_started>();
  world.isolate("n2");
  world.isolate("w");
  world.run_for(2900ms);
  EXPECT_THAT(user.seen().endings, IsEmpty());
  world.run_for(6s);
  ASSERT_EQ(user.seen().endings.size(), 2U);
  for (const auto& ended : user.seen().endings) {
    EXPECT_EQ(code_of(ended.reason), errc::no_leader);
    EXPECT_EQ(ended.resume_from, written.next());
  }
}

TEST_P(watches, a_client_sees_each_change_once_while_its_nodes_fail) {
  tuning().journal = {.snapshot_after_entries = 10, .retained_weight = 0};
  found();
  add_client("c");
  add_client("writer");
  ask("c", watch_request{"/a"}).as<watch_started>();
  std::vector<std::string> expected;
  for (auto round = 0; round < 6; ++round) {
    auto home = ask("c", status_request{}).as<node_status>().name;
    if (round % 2 == 0)
      world.kill(home);
    else
      world.isolate(home);
    for (auto count = 0; count < 30; ++count) {
      auto key = "/a/" + std::to_string(expected.size());
      put("writer", key, "v");
      expected.push_back("add " + key + "=v");
    }
    world.heal();
    if (round % 2 == 0)
      restart(home);
  }
  world.run_for(2s);
  EXPECT_EQ(user.events(), expected);
}

TEST_P(watches, a_watch_goes_on_when_its_node_installs_a_snapshot) {
  tuning().journal = {.snapshot_after_entries = 5, .retained_weight = 0};
  tuning().registry.snapshot_part_weight = 500;
  found();
  auto lagging = followers()[0];
  auto head = leader();
  ask(lagging, watch_request{"/a"}).as<watch_started>();
  std::vector<std::string> expected;
  auto write = [&] {
    auto key = "/a/" + std::to_string(expected.size());
    put(head, key, "v");
    expected.push_back("add " + key + "=v");
  };
  // The snapshot holds this change too, which must not come again.
  write();
  ASSERT_TRUE(world.run_until([&] { return user.events() == expected; }, 1s));
  world.isolate(lagging);
  world.run_for(500ms);
  for (auto count = 0; count < 40; ++count)
    write();
  world.disconnect(head, lagging);
  world.heal();
  ASSERT_TRUE(
    world.run_until([&] { return is_installing(machine(lagging)); }, 2s));
  write();
  world.run_for(2s);
  EXPECT_EQ(user.events(), expected);
  EXPECT_THAT(user.seen().endings, IsEmpty());
}

TEST_P(watches, a_cancelled_watch_is_silent) {
  found();
  add_worker("w");
  for (const auto* node : {"n1", "w"}) {
    auto id = ask(node, watch_request{"/a"}).as<watch_started>().id;
    ask(node, cancel_watch_request{id}).as<empty_result>();
  }
  put("n1", "/a", "1");
  world.run_for(2s);
  EXPECT_THAT(user.seen().updates, IsEmpty());
}

TEST_P(watches, a_watcher_that_ends_leaves_the_node_unharmed) {
  found(1);
  agent watcher{world};
  watcher.seen().is_stalled = true;
  watcher.ask(registry("n1"), watch_request{"/a"});
  put("n1", "/a", "1");
  watcher.terminate();
  put("n1", "/a", "2");
  world.run_for(2s);
  EXPECT_EQ(watcher.events().size(), 1U);
  EXPECT_EQ(get("n1", "/a"), "2");
}

} // namespace althing::testing
