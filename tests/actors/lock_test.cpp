#include "actors/fixture.hpp"

namespace althing::testing {

ALTHING_CLUSTER_SUITE(locks);

TEST_P(locks, one_holds_it_and_the_others_are_told_who) {
  found();
  auto owner = open_session("n1");
  auto other = open_session("n2");
  auto held = ask("n1", acquire_request{"/a/b", owner}).as<grant>();
  EXPECT_EQ(held.lock, "a/b");
  EXPECT_EQ(held.token, current_revision("n1"));
  auto refusal
    = ALTHING_REJECTION(ask("n2", acquire_request{"a/b", other}), lock_held);
  ASSERT_EQ(refusal.holders.size(), 1U);
  EXPECT_EQ(refusal.holders[0].session, owner.id);
  EXPECT_EQ(refusal.holders[0].holder, held.holder);
  auto stranger = ALTHING_REJECTION(ask("n3", release_request{"a/b", other}),
                                    not_lock_owner);
  EXPECT_EQ(stranger.lock, "a/b");
  EXPECT_EQ(stranger.caller, other.id);
  EXPECT_EQ(current_revision("n1"), held.token);
  ask("n2", acquire_request{"a", other}).as<grant>();
  ask("n3", release_request{"a/b", owner}).as<empty_result>();
  EXPECT_EQ(ask("n1", get_lock_request{"a/b"}).code(), errc::not_found);
}

TEST_P(locks, only_the_same_holder_name_reenters_and_each_entry_counts) {
  found(1);
  auto owner = open_session("n1");
  acquire_request named{.lock = "a", .session = owner, .holder = "me"};
  auto token = ask("n1", named).as<grant>().token;
  EXPECT_EQ(ask("n1", named).as<grant>().token, token);
  EXPECT_EQ(ask("n1", acquire_request{"a", owner}).code(), errc::lock_held);
  ask("n1", release_request{"a", owner}).as<empty_result>();
  EXPECT_EQ(
    ask("n1", get_lock_request{"a"}).as<lock_info>().holders.at(0).count, 1U);
  ask("n1", release_request{"a", owner, "me"}).as<empty_result>();
  EXPECT_EQ(ask("n1", release_request{"a", owner}).code(),
            errc::not_lock_owner);
}

TEST_P(locks, waiters_are_granted_in_order_and_one_at_a_time) {
  found();
  add_client("c");
  std::vector<session> sessions{open_session("n1")};
  auto last = ask("n1", acquire_request{"a", sessions[0]}).as<grant>().token;
  std::vector<answer_ptr> waits;
  for (const auto* node : {"n2", "c", "n1", "n3"}) {
    sessions.push_back(open_session(node));
    waits.push_back(wait_for_lock(node, sessions.back()));
  }
  for (size_t turn = 0; turn < waits.size(); ++turn) {
    ask("n1", release_request{"a", sessions[turn]}).as<empty_result>();
    world.run_for(100ms);
    auto token = waits[turn]->as<grant>().token;
    EXPECT_GT(token, std::exchange(last, token));
    for (auto later = turn + 1; later < waits.size(); ++later)
      EXPECT_FALSE(waits[later]->has_arrived);
  }
}

TEST_P(locks, a_wait_that_times_out_or_is_cancelled_leaves_no_claim) {
  found();
  ask("n1", acquire_request{"a", open_session("n1")}).as<grant>();
  auto other = open_session("n2");
  auto start = world.now();
  EXPECT_EQ(
    ask("n2", acquire_request{"a", other, lock_mode::exclusive, 7s}).code(),
    errc::lock_held);
  EXPECT_GE(world.now() - start, 7s);
  EXPECT_LT(world.now() - start, 7050ms);
  auto wait = wait_for_lock("n2", other);
  ask("n3", release_request{"a", other}).as<empty_result>();
  EXPECT_EQ(user.await(wait).code(), errc::lock_held);
  EXPECT_THAT(ask("n1", get_lock_request{"a"}).as<lock_info>().waiters,
              IsEmpty());
}

TEST_P(locks, a_wait_ends_in_the_journal_even_if_its_node_has_died) {
  found();
  add_client("c");
  ask("n1", acquire_request{"a", open_session("n1")}).as<grant>();
  user.begin(registry("c"), acquire_request{"a", open_session("n1"),
                                            lock_mode::exclusive, 1s});
  world.run_for(100ms);
  world.pause("c");
  EXPECT_EQ(ask("n1", get_lock_request{"a"}).as<lock_info>().waiters.size(),
            1U);
  world.run_for(1300ms);
  EXPECT_THAT(ask("n1", get_lock_request{"a"}).as<lock_info>().waiters,
              IsEmpty());
}

TEST_P(locks,
       the_exclusive_waiter_is_granted_when_the_last_shared_holder_leaves) {
  found();
  auto readers = open_session("n1");
  auto first
    = ask("n1", acquire_request{"a", readers, lock_mode::shared}).as<grant>();
  auto second
    = ask("n2", acquire_request{"a", readers, lock_mode::shared}).as<grant>();
  EXPECT_NE(first.token, second.token);
  auto writer = wait_for_lock("n3", open_session("n3"));
  EXPECT_EQ(ask("n1", acquire_request{"a", readers, lock_mode::shared}).code(),
            errc::lock_held);
  EXPECT_EQ(ALTHING_REJECTION(ask("n1", release_request{"a", readers}),
                              invalid_argument)
              .field,
            "holder");
  ask("n1", release_request{"a", readers, first.holder}).as<empty_result>();
  world.run_for(100ms);
  EXPECT_FALSE(writer->has_arrived);
  EXPECT_EQ(ask("n1", put_request{.key = "/k", .fence = first.fence()}).code(),
            errc::fenced);
  ask("n1", release_request{"a", readers, second.holder}).as<empty_result>();
  EXPECT_GT(user.await(writer).as<grant>().token, second.token);
}

TEST_P(locks, preempting_evicts_holders_and_waiters_and_tells_them) {
  found();
  auto old = ask("n1", acquire_request{.lock = "a",
                                       .session = open_session("n1"),
                                       .tied = true})
               .as<grant>();
  auto waiter = wait_for_lock("n2", open_session("n2"));
  auto usurper
    = ask("n3", acquire_request{"a", open_session("n3"), lock_mode::preempt})
        .as<grant>();
  EXPECT_EQ(user.await(waiter).code(), errc::lock_held);
  world.run_for(100ms);
  EXPECT_THAT(user.seen().lines, ElementsAre("lost a"));
  auto details = ALTHING_REJECTION(
    ask("n1", put_request{.key = "/k", .fence = old.fence()}), fenced);
  EXPECT_EQ(details.lock, "a");
  EXPECT_EQ(details.token, old.token);
  EXPECT_FALSE(
    ask("n1", put_request{.key = "/k", .fence = usurper.fence()}).error);
  EXPECT_EQ(ask("n1", delete_request{.key = "/k", .fence = old.fence()}).code(),
            errc::fenced);
  EXPECT_EQ(ask("n1", txn_request{.fence = old.fence()}).code(), errc::fenced);
}

TEST_P(locks, the_fence_is_checked_after_the_session_and_before_the_type) {
  found(1);
  auto closed = open_session("n1");
  ask("n1", close_session_request{closed});
  put_ephemeral("n1", "/e", open_session("n1"));
  put_request request{
    .key = "/e", .session = closed, .fence = fence{"a", revision{1}}};
  EXPECT_EQ(ask("n1", request).code(), errc::session_expired);
  request.session.reset();
  EXPECT_EQ(ask("n1", request).code(), errc::fenced);
}

TEST_P(locks,
       holders_keep_their_tokens_and_waiters_their_place_through_elections) {
  tuning().journal = {.snapshot_after_entries = 5, .retained_weight = 0};
  found();
  add_client("c");
  auto owner = open_session("c");
  auto held = ask("c", acquire_request{"a", owner}).as<grant>();
  auto waiter = wait_for_lock("c", open_session("c"));
  for (auto round = 0; round < 3; ++round) {
    auto head = leader();
    world.power_off(head);
    EXPECT_FALSE(
      ask("c", put_request{.key = "/k", .fence = held.fence()}).error);
    world.run_for(2s);
    restart(head);
  }
  EXPECT_FALSE(waiter->has_arrived);
  ask("c", release_request{"a", owner}).as<empty_result>();
  EXPECT_GT(user.await(waiter).as<grant>().token, held.token);
}

TEST_P(locks, a_waiter_whose_session_ends_first_is_never_granted) {
  found();
  auto head = leader();
  auto holder = open_session(head, 1s);
  auto doomed = open_session(head, 1s);
  ask(head, acquire_request{"a", holder}).as<grant>();
  auto never = wait_for_lock(head, doomed);
  auto next = wait_for_lock("n3", open_session("n3"));
  auto before = current_revision("n1");
  // Both expire in one entry, the holder first.
  for (const auto& each : {holder, doomed})
    user.begin(registry(head), renew_session_request{each});
  EXPECT_EQ(user.await(never).code(), errc::session_expired);
  EXPECT_EQ(user.await(next).as<grant>().token.value, before.value + 3);
}

TEST_P(locks, a_lost_reply_to_an_acquire_or_a_release_counts_once) {
  found();
  add_client("c");
  auto owner = open_session("c");
  acquire_request named{.lock = "a", .session = owner, .holder = "me"};
  auto with_lost_reply = [this](auto request) {
    world.cut(ask("c", status_request{}).as<node_status>().name, "c");
    auto start = world.now();
    EXPECT_FALSE(ask("c", request).error);
    EXPECT_GT(world.now() - start, 300ms);
    world.heal();
    return ask("n1", get_lock_request{"a"}).as<lock_info>().holders.at(0).count;
  };
  EXPECT_EQ(with_lost_reply(named), 1U);
  EXPECT_EQ(with_lost_reply(named), 2U);
  EXPECT_EQ(with_lost_reply(release_request{"a", owner}), 1U);
}

TEST_P(locks, a_retry_neither_queues_behind_itself_nor_releases_a_later_grant) {
  found();
  add_client("c");
  auto owner = open_session("c");
  auto lose_reply_to = [this](auto request) {
    world.cut(ask("c", status_request{}).as<node_status>().name, "c");
    auto pending = user.begin(registry("c"), request);
    world.run_for(100ms);
    return pending;
  };
  auto acquire
    = lose_reply_to(acquire_request{"a", owner, lock_mode::exclusive, forever});
  auto first = ask("n1", get_lock_request{"a"}).as<lock_info>().holders.at(0);
  ASSERT_FALSE(acquire->has_arrived);
  EXPECT_EQ(user.await(acquire).as<grant>().token, first.token);
  world.heal();
  auto release = lose_reply_to(release_request{"a", owner});
  auto next = ask("n1", acquire_request{"a", owner}).as<grant>();
  ASSERT_FALSE(release->has_arrived);
  EXPECT_FALSE(user.await(release).error);
  auto last = ask("n1", get_lock_request{"a"}).as<lock_info>();
  EXPECT_EQ(last.holders.at(0).token, next.token);
  EXPECT_THAT(last.waiters, IsEmpty());
}

TEST_P(locks, an_acquire_of_unknown_outcome_leaves_no_orphan) {
  found();
  add_client("c");
  auto owner = open_session("c");
  for (const auto& name : voters)
    world.cut(name, "c");
  auto acquire = user.begin(
    registry("c"),
    acquire_request{.lock = "a", .session = owner, .options = {200ms}});
  world.run_for(100ms);
  ASSERT_FALSE(ask("n1", get_lock_request{"a"}).error);
  EXPECT_EQ(user.await(acquire).code(), errc::outcome_unknown);
  world.heal();
  world.run_for(1s);
  EXPECT_EQ(ask("n1", get_lock_request{"a"}).code(), errc::not_found);
}

TEST_P(locks, a_tied_claim_ends_with_its_actor_and_a_release_is_no_loss) {
  found();
  auto shared = open_session("n1");
  acquire_request tied{
    .lock = "a", .session = shared, .wait = forever, .tied = true};
  agent holder{world};
  agent waiter{world};
  holder.ask(registry("n1"), tied).as<grant>();
  waiter.begin(registry("n2"), tied);
  world.run_for(100ms);
  auto mine = user.begin(registry("n3"), tied);
  world.run_for(100ms);
  waiter.terminate();
  world.run_for(100ms);
  holder.terminate();
  user.await(mine).as<grant>();
  ask("n3", release_request{"a", shared}).as<empty_result>();
  world.run_for(100ms);
  EXPECT_THAT(user.seen().lines, IsEmpty());
  EXPECT_THAT(ask("n1", locks_request{}).as<locks_result>().locks, IsEmpty());
}

TEST_P(locks, one_actors_release_never_takes_anothers_tied_claim_unannounced) {
  found(1);
  auto shared = open_session("n1");
  acquire_request tied{
    .lock = "a", .session = shared, .holder = "h", .tied = true};
  agent first{world};
  first.ask(registry("n1"), tied).as<grant>();
  auto held = ask("n1", tied).as<grant>();
  first.ask(registry("n1"), release_request{"a", shared}).as<empty_result>();
  first.terminate();
  agent waiter{world};
  waiter.begin(registry("n1"),
               acquire_request{"a", shared, lock_mode::exclusive, forever});
  world.run_for(100ms);
  EXPECT_EQ(waiter.ask(registry("n1"), release_request{"a", shared}).code(),
            errc::invalid_argument);
  EXPECT_FALSE(
    ask("n1", put_request{.key = "/k", .fence = held.fence()}).error);
  waiter.ask(registry("n1"), release_request{"a", shared, "h"})
    .as<empty_result>();
  world.run_for(100ms);
  EXPECT_THAT(user.seen().lines, ElementsAre("lost a"));
}

TEST_P(locks, a_holder_name_is_either_tied_or_not) {
  found(1);
  acquire_request request{
    .lock = "a", .session = open_session("n1"), .holder = "h", .tied = true};
  ask("n1", request).as<grant>();
  request.tied = false;
  EXPECT_EQ(ALTHING_REJECTION(ask("n1", request), invalid_argument).field,
            "holder");
}

TEST_P(locks, a_tied_holder_is_told_when_nothing_renews_its_session_any_more) {
  found();
  add_client("c");
  agent keeper{world};
  auto kept = keeper.ask(registry("c"), keep_session_request{1s}).as<session>();
  ask("c", acquire_request{.lock = "a", .session = kept, .tied = true})
    .as<grant>();
  world.isolate("c");
  world.run_for(900ms);
  agent late{world};
  late.begin(registry("c"),
             acquire_request{.lock = "b", .session = kept, .tied = true});
  world.run_for(1ms);
  keeper.terminate();
  world.run_for(1ms);
  EXPECT_THAT(user.seen().lines, ElementsAre("suspended", "expired"));
  EXPECT_THAT(late.seen().lines, ElementsAre("suspended", "expired"));
}

TEST_P(locks, a_tied_holder_is_told_when_its_node_stops) {
  found();
  ask("n2",
      acquire_request{.lock = "a", .session = open_session("n1"), .tied = true})
    .as<grant>();
  world.stop("n2");
  world.run_for(2s);
  EXPECT_THAT(user.seen().lines, ElementsAre("lost a"));
}

TEST_P(locks, a_dead_holders_lock_is_freed_after_an_outage_of_any_length) {
  found(1, {.member_ttl = 24h});
  add_client("c");
  agent holder{world};
  holder
    .ask(
      registry("c"),
      acquire_request{.lock = "a", .session = open_session("c"), .tied = true})
    .as<grant>();
  world.kill("n1");
  world.run_for(1s);
  holder.terminate();
  world.run_for(limits::max_timeout + 1min);
  restart("n1");
  world.run_for(3s);
  EXPECT_EQ(ask("n1", get_lock_request{"a"}).code(), errc::not_found);
}

TEST_P(locks, an_acquire_that_arrives_after_its_own_undoing_is_not_run) {
  found();
  ask("n1", transfer_request{"n3"}).as<leadership>();
  add_client("c");
  auto owner = open_session("c");
  world.pause("n1");
  // This older write keeps the client's floor below the acquire.
  auto older
    = user.begin(registry("c"), put_request{.key = "/k", .options = {60s}});
  EXPECT_EQ(
    ask("c", acquire_request{.lock = "a", .session = owner, .options = {300ms}})
      .code(),
    errc::outcome_unknown);
  user.await(older).as<put_result>();
  world.run_for(100ms);
  world.resume("n1");
  world.run_for(1s);
  EXPECT_EQ(ask("n2", get_lock_request{"a"}).code(), errc::not_found);
}

TEST_P(locks, bad_requests_get_typed_errors_and_change_nothing) {
  found(1);
  auto owner = open_session("n1");
  auto before = current_revision("n1");
  for (const auto* name : {"", "/", "a//b", "..", "a\n"})
    EXPECT_EQ(ALTHING_REJECTION(ask("n1", acquire_request{name, owner}),
                                invalid_argument)
                .field,
              "lock");
  EXPECT_EQ(ask("n1", acquire_request{"a"}).code(), errc::invalid_argument);
  EXPECT_EQ(ask("n1", acquire_request{"_althing/a", owner}).code(),
            errc::forbidden);
  EXPECT_EQ(
    ask("n1", acquire_request{"a", {owner.id, owner.secret + "x"}}).code(),
    errc::forbidden);
  EXPECT_EQ(ask("n1", acquire_request{std::string(1025, 'a'), owner}).code(),
            errc::too_large);
  EXPECT_EQ(ask("n1", campaign_request{"a", "", 1ms}).code(),
            errc::invalid_argument);
  EXPECT_EQ(ask("n1", observe_lock_request{""}).code(), errc::invalid_argument);
  EXPECT_EQ(ask("n1", resign_request{"a"}).code(), errc::not_found);
  EXPECT_EQ(current_revision("n1"), before);
}

TEST_P(locks, the_longest_name_can_be_waited_for) {
  found(1);
  std::string name(limits::key_bytes, '%');
  auto owner = open_session("n1", 1s);
  ask("n1", acquire_request{name, owner}).as<grant>();
  EXPECT_EQ(
    ask("n1", acquire_request{name, open_session("n1"), lock_mode::shared, 5s})
      .as<grant>()
      .lock,
    name);
}

TEST_P(locks, a_stopping_node_answers_those_who_wait) {
  found();
  ask("n1", acquire_request{"a", open_session("n1")}).as<grant>();
  auto wait = wait_for_lock("n2", open_session("n2"));
  world.stop("n2");
  EXPECT_EQ(user.await(wait).code(), errc::outcome_unknown);
}

} // namespace althing::testing
