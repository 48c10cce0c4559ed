#include "actors/fixture.hpp"

namespace althing::testing {

ALTHING_CLUSTER_SUITE(sessions);

TEST_P(sessions, a_session_ends_after_its_ttl_and_never_before) {
  found();
  auto asked_at = world.now();
  auto held = open_session("n1", 2s);
  put_ephemeral("n2", "/e", held);
  while (get("n3", "/e"))
    world.run_for(10ms);
  EXPECT_GE(world.now() - asked_at, 2s);
  EXPECT_LE(world.now() - asked_at, 2300ms);
  EXPECT_EQ(
    ALTHING_REJECTION(ask("n1", renew_session_request{held}), session_expired)
      .session,
    held.id);
}

TEST_P(sessions, renewals_keep_it_alive_and_take_no_revision) {
  found();
  auto held = open_session("n1", 500ms);
  auto written = put_ephemeral("n1", "/e", held);
  for (size_t round = 0; round < 20; ++round) {
    world.run_for(400ms);
    ask(voters[round % 3], renew_session_request{held}).as<empty_result>();
  }
  EXPECT_EQ(ask("n2", get_request{"/e"}).as<entry>().owner, held.id);
  EXPECT_EQ(current_revision("n2"), written);
}

TEST_P(sessions,
       a_wrong_secret_is_forbidden_and_errors_never_show_the_right_one) {
  found(1);
  auto held = open_session("n1");
  put_ephemeral("n1", "/e", held);
  auto altered = held;
  altered.secret.back() ^= 1;
  auto borrowed = session{held.id, open_session("n1").secret};
  for (const auto& wrong : {altered, session{held.id}, session{held.id, "x"}})
    EXPECT_EQ(ask("n1", delete_request{"/e", wrong}).code(), errc::forbidden);
  for (const auto& wrong : {altered, borrowed, session{held.id}}) {
    EXPECT_EQ(ask("n1", renew_session_request{wrong}).code(), errc::forbidden);
    auto refused = ask("n1", close_session_request{wrong});
    EXPECT_THAT(ALTHING_REJECTION(refused, forbidden).message,
                ::testing::Not(HasSubstr(held.secret)));
  }
  EXPECT_TRUE(get("n1", "/e"));
}

TEST_P(sessions, closing_removes_all_its_keys_at_one_revision) {
  found();
  auto held = open_session("n1");
  put_ephemeral("n1", "/e/1", held);
  auto last = put_ephemeral("n1", "/e/2", held);
  ask("n2", watch_request{"/e"}).as<watch_started>();
  ask("n3", close_session_request{held}).as<empty_result>();
  world.run_for(100ms);
  EXPECT_THAT(user.events(),
              ElementsAre("remove /e/1=here", "remove /e/2=here"));
  EXPECT_EQ(current_revision("n1"), last.next());
  EXPECT_EQ(ask("n3", close_session_request{held}).code(),
            errc::session_expired);
}

TEST_P(sessions, an_outage_does_not_use_a_session_up) {
  found();
  put_ephemeral("n1", "/e", open_session("n1", 2s));
  for (const auto& name : voters)
    world.power_off(name);
  world.run_for(1h);
  for (const auto& name : voters)
    restart(name);
  leader();
  world.run_for(1s);
  EXPECT_TRUE(get("n1", "/e"));
  world.run_for(1500ms);
  EXPECT_FALSE(get("n1", "/e"));
}

TEST_P(sessions, a_paused_cluster_of_one_does_not_count_the_pause) {
  found(1);
  put_ephemeral("n1", "/e", open_session("n1", 1s));
  world.pause("n1");
  world.run_for(60s);
  world.resume("n1");
  world.run_for(300ms);
  EXPECT_TRUE(get("n1", "/e"));
}

TEST_P(sessions, elections_do_not_refresh_a_session) {
  found();
  put_ephemeral("n1", "/e", open_session("n1", 2s));
  for (auto round = 0; round < 6; ++round) {
    world.run_for(500ms);
    ask("n1", transfer_request{}).as<leadership>();
  }
  EXPECT_FALSE(get("n1", "/e"));
}

TEST_P(sessions,
       a_stalled_old_leader_cannot_expire_a_session_renewed_elsewhere) {
  found();
  auto old = leader();
  auto other = followers()[0];
  auto held = open_session(other, 2s);
  put_ephemeral(other, "/e", held);
  world.pause(old);
  for (auto round = 0; round < 20; ++round) {
    ask(other, renew_session_request{held}).as<empty_result>();
    world.run_for(500ms);
  }
  // It must act on its own clock, before it hears of the renewals.
  world.isolate(old);
  for (const auto& name : voters)
    if (name != old)
      world.disconnect(name, old);
  world.resume(old);
  world.run_for(500ms);
  EXPECT_FALSE(ask(old, get_request{.key = "/e", .stale = true}).error);
  ask(other, renew_session_request{held}).as<empty_result>();
  world.heal();
  world.run_for(500ms);
  for (const auto& name : voters)
    EXPECT_TRUE(get(name, "/e"));
}

TEST_P(sessions,
       past_their_bound_new_sessions_are_overloaded_but_members_join) {
  tuning().registry.sessions = 2;
  found(1);
  open_session("n1");
  EXPECT_EQ(ask("n1", open_session_request{}).code(), errc::overloaded);
  add_worker("w");
}

} // namespace althing::testing
