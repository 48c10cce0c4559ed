#include "actors/fixture.hpp"

#include <list>

namespace althing::testing {

ALTHING_CLUSTER_SUITE(elections);

TEST_P(elections, a_kept_session_lives_until_its_actor_ends) {
  found();
  add_client("c");
  agent owner{world};
  auto kept = owner.ask(registry("c"), keep_session_request{1s}).as<session>();
  put_ephemeral("c", "/e", kept);
  world.run_for(20s);
  EXPECT_THAT(owner.seen().lines, ElementsAre("connected"));
  auto listed
    = ask("n1", sessions_request{}).as<sessions_result>().sessions.back();
  EXPECT_EQ(listed.id, kept.id);
  EXPECT_EQ(listed.keys, 1U);
  owner.terminate();
  world.run_for(100ms);
  EXPECT_FALSE(get("n1", "/e"));
}

TEST_P(elections, a_holder_that_reconnects_in_time_keeps_its_token) {
  found();
  add_client("c");
  auto kept = ask("c", keep_session_request{2s}).as<session>();
  agent holder{world};
  auto held
    = holder
        .ask(registry("c"),
             acquire_request{.lock = "a", .session = kept, .tied = true})
        .as<grant>();
  for (const auto& name : voters)
    world.power_off(name);
  world.run_for(30s);
  EXPECT_THAT(user.seen().lines, ElementsAre("connected", "suspended"));
  for (const auto& name : voters)
    restart(name);
  world.run_for(5s);
  EXPECT_THAT(user.seen().lines,
              ElementsAre("connected", "suspended", "reconnected"));
  EXPECT_THAT(holder.seen().lines, ElementsAre("suspended", "reconnected"));
  EXPECT_FALSE(ask("c", put_request{.key = "/k", .fence = held.fence()}).error);
}

TEST_P(elections,
       a_holder_whose_traffic_is_dropped_stops_before_its_successor_starts) {
  found();
  add_client("c");
  auto kept = ask("c", keep_session_request{1s}).as<session>();
  auto held = ask("c", acquire_request{"a", kept}).as<grant>();
  auto successor = wait_for_lock("n2", open_session("n2"));
  world.run_for(chance().between(0s, 1s));
  world.isolate("c");
  ASSERT_TRUE(world.run_until(
    [this] { return user.seen().lines.back() == "suspended"; }, 800ms));
  auto suspended_at = world.now();
  user.await(successor).as<grant>();
  EXPECT_GE(world.now() - suspended_at, 200ms);
  world.heal();
  EXPECT_EQ(ask("c", put_request{.key = "/k", .fence = held.fence()}).code(),
            errc::fenced);
  world.run_for(1s);
  EXPECT_THAT(user.seen().lines,
              ElementsAre("connected", "suspended", "expired"));
}

TEST_P(elections, time_that_the_machine_slept_counts_for_the_holder_only) {
  found();
  add_client("c");
  put_ephemeral("c", "/e", ask("c", keep_session_request{10s}).as<session>());
  machine("c").time_asleep += 1h;
  for (const auto& name : voters)
    machine(name).time_asleep += 1h;
  world.run_for(500ms);
  EXPECT_THAT(user.seen().lines,
              ElementsAre("connected", "suspended", "reconnected"));
  EXPECT_TRUE(get("n1", "/e"));
}

TEST_P(elections, when_an_owner_is_killed_every_watcher_gets_the_removal) {
  found();
  add_worker("w");
  add_client("c");
  add_client("owner");
  put_ephemeral("owner", "/e",
                ask("owner", keep_session_request{1s}).as<session>());
  for (const auto* node : {"n1", "n2", "n3", "w", "c"})
    ask(node, watch_request{"/e"}).as<watch_started>();
  world.kill("owner");
  world.run_for(1300ms);
  EXPECT_EQ(user.events(), std::vector<std::string>(5, "remove /e=here"));
}

TEST_P(elections, a_process_that_restarts_inside_its_ttl_inherits_nothing) {
  found();
  agent before{world};
  before.ask(registry("n3"), campaign_request{"a", "old", 3s})
    .as<empty_result>();
  world.run_for(100ms);
  world.kill("n3");
  restart("n3");
  ask("n3", campaign_request{"a", "new", 3s}).as<empty_result>();
  world.run_for(2s);
  EXPECT_THAT(user.seen().lines, IsEmpty());
  EXPECT_EQ(
    ask("n1", get_lock_request{"a"}).as<lock_info>().holders.at(0).value,
    "old");
  world.run_for(2s);
  EXPECT_THAT(user.seen().lines, ElementsAre("elected a"));
}

TEST_P(elections, candidates_take_turns_and_an_observer_sees_each) {
  found();
  add_worker("w");
  agent observer{world};
  agent first{world};
  agent second{world};
  auto id = observer.ask(registry("w"), observe_lock_request{"a"})
              .as<watch_started>()
              .id;
  first.ask(registry("n1"), campaign_request{"a", "one"}).as<empty_result>();
  world.run_for(100ms);
  second.ask(registry("w"), campaign_request{"a", "two"}).as<empty_result>();
  world.run_for(100ms);
  EXPECT_THAT(second.seen().lines, IsEmpty());
  first.ask(registry("n1"), resign_request{"a"}).as<empty_result>();
  world.run_for(100ms);
  EXPECT_THAT(first.seen().lines, ElementsAre("elected a"));
  EXPECT_THAT(second.seen().lines, ElementsAre("elected a"));
  second.terminate();
  world.run_for(100ms);
  observer.ask(registry("w"), cancel_watch_request{id});
  first.ask(registry("n1"), campaign_request{"a", "unseen"});
  world.run_for(100ms);
  EXPECT_THAT(observer.seen().lines,
              ElementsAre("held by", "held by one", "held by one",
                          "held by two", "held by"));
}

TEST_P(elections, a_candidate_stands_again_after_eviction_and_after_expiry) {
  found();
  add_client("c");
  ask("c", campaign_request{"a", "me", 1s}).as<empty_result>();
  world.run_for(200ms);
  ask("n1", release_request{.lock = "a", .force = true}).as<empty_result>();
  world.run_for(200ms);
  world.isolate("c");
  world.run_for(3s);
  EXPECT_THAT(user.seen().lines, ElementsAre("elected a", "stand by a",
                                             "elected a", "stand by a"));
  world.heal();
  world.run_for(3s);
  ASSERT_EQ(user.seen().lines.size(), 5U);
  EXPECT_EQ(
    user.seen().active.value().token,
    ask("n1", get_lock_request{"a"}).as<lock_info>().holders.at(0).token);
}

TEST_P(elections, under_random_faults_two_candidates_are_never_active_at_once) {
  found();
  const std::vector<std::string> hosts{"c1", "c2", "c3"};
  std::list<agent> candidates;
  for (const auto& name : hosts) {
    add_client(name);
    candidates.emplace_back(world).ask(registry(name),
                                       campaign_request{"a", name, 1s});
  }
  std::set<revision> tokens;
  auto count_active = [&] {
    size_t active = 0;
    for (auto& each : candidates) {
      if (const auto& held = each.seen().active) {
        ++active;
        tokens.insert(held->token);
        EXPECT_EQ(held->token, *tokens.rbegin());
      }
    }
    return active;
  };
  auto& random = chance();
  for (size_t round = 0; round < 18; ++round) {
    const auto& voter = voters[random.below(3)];
    world.isolate(hosts[round % 3]);
    if (random.one_in(2))
      world.isolate(voter);
    else
      world.cut(voter, hosts[random.below(3)]);
    EXPECT_FALSE(world.run_until([&] { return count_active() > 1; },
                                 random.between(500ms, 3s)));
    world.heal();
    EXPECT_FALSE(world.run_until([&] { return count_active() > 1; },
                                 random.between(0s, 1s)));
  }
  world.run_for(5s);
  EXPECT_EQ(count_active(), 1U);
  EXPECT_GT(tokens.size(), 3U);
}

TEST_P(elections, a_client_can_wait_for_a_connection) {
  ASSERT_FALSE(world.start_client("c", {"n1"}));
  EXPECT_EQ(ask("c", ready_request{1s}).code(), errc::no_leader);
  auto ready = user.begin(registry("c"), ready_request{10s});
  found();
  EXPECT_FALSE(user.await(ready).error);
}

} // namespace althing::testing
