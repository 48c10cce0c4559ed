// Who leads: votes, pre-votes, a leader's checks on itself, and transfer.

#include "unit/consensus/core_fixture.hpp"

namespace althing::detail::raft {

namespace {

using election = core_fixture;
using transfer = core_fixture;

TEST_F(election, a_sole_voter_leads_only_once_its_term_is_durable) {
  form("a", "l");
  nodes['a'].disk_hangs = true;
  pass(1s);
  EXPECT_EQ(leaders(), "");
  EXPECT_TRUE(sent.empty());
  restart('a');
  settle();
  EXPECT_EQ(leaders(), "a");
  EXPECT_EQ(log_of('l'), terms{1});
}

TEST_F(election, a_sole_voter_that_crashes_before_its_sync_raises_the_term) {
  form_and_elect("a", "l");
  nodes['a'].disk_hangs = true;
  propose('a', 2);
  EXPECT_EQ(log_of('l'), (terms{1, 1, 1}));
  EXPECT_EQ(of('l').commit(), log_index{1});
  restart('a');
  pass(100ms);
  EXPECT_EQ(log_of('a'), (terms{1, 2}));
  EXPECT_EQ(log_of('l'), (terms{1, 2}));
}

TEST_F(election, a_learner_never_stands_but_grants_its_vote) {
  form_and_elect("a", "l");
  nodes['a'].core.reset();
  pass(2s);
  EXPECT_TRUE(sent.empty());
  tell('l', 'a', vote_request(2, at(1, 1), false));
  settle();
  EXPECT_TRUE(sent.at(0).message.vote_reply().granted());
}

TEST_F(election, a_vote_is_durable_before_it_is_sent_and_given_only_once) {
  form("abc");
  isolate('c');
  nodes['a'].core.reset();
  EXPECT_TRUE(tell('c', 'a', vote_request(1, {}, false)).empty());
  settle();
  EXPECT_TRUE(sent.at(0).message.vote_reply().granted());
  restart('c');
  auto replies = tell('c', 'b', vote_request(1, {}, false));
  ASSERT_TRUE(replies.at(0).message.has_vote_reply());
  EXPECT_FALSE(replies[0].message.vote_reply().granted());
}

TEST_F(election, a_longer_log_of_an_older_term_gets_no_vote) {
  form("abc");
  preload('c', 3, {1, 2});
  for (auto pre : {true, false}) {
    auto replies = tell('c', 'a', vote_request(pre ? 4 : 3, at(9, 1), pre));
    ASSERT_TRUE(replies.at(0).message.has_vote_reply());
    EXPECT_FALSE(replies[0].message.vote_reply().granted());
  }
}

TEST_F(election, a_vote_from_an_earlier_term_counts_for_nothing) {
  form("abc");
  preload('a', 4, {});
  loses = [](const letter& next) {
    return next.message.has_vote_request()
           && !next.message.vote_request().pre();
  };
  settle();
  ASSERT_EQ(of('a').current_term(), term{5});
  pb::RaftMessage vote;
  vote.mutable_vote_reply()->set_granted(true);
  vote.set_term(4);
  tell('a', 'b', vote);
  EXPECT_EQ(leaders(), "");
  vote.set_term(5);
  tell('a', 'b', vote);
  EXPECT_EQ(leaders(), "a");
}

TEST_F(election, repeated_votes_do_not_elect_a_leader_twice_in_one_term) {
  form_and_elect("abc");
  isolate('a');
  pass(2s);
  pb::RaftMessage vote;
  vote.set_term(1);
  vote.mutable_vote_reply()->set_granted(true);
  tell('a', 'b', vote);
  tell('a', 'c', vote);
  EXPECT_EQ(of('a').current_term(), term{1});
  EXPECT_FALSE(of('a').is_leader());
}

TEST_F(election, a_pre_vote_refusal_teaches_the_best_log_the_higher_term) {
  form("abc");
  nodes['c'].core.reset();
  preload('a', 2, {1, 2});
  preload('b', 9, {1});
  pass(1s);
  EXPECT_EQ(leaders(), "a");
  EXPECT_EQ(log_of('b'), (terms{1, 2, 10}));
}

TEST_F(election, an_isolated_voter_keeps_its_term_and_returns_quietly) {
  form_and_elect("abc");
  isolate('c');
  pass(3s);
  EXPECT_GT(count_sent('b', pb::RaftMessage::kVoteRequest), 0U);
  EXPECT_EQ(of('c').current_term(), term{1});
  cut.clear();
  pass(1s);
  EXPECT_EQ(of('c').leader_name(), "a");
  EXPECT_EQ(of('a').current_term(), term{1});
}

TEST_F(election, a_node_follows_a_leader_that_it_has_never_heard_of) {
  form_and_elect("abc");
  tell('c', 'z', append_of(5, at(1, 1), {5}));
  EXPECT_EQ(of('c').leader_name(), "z");
  EXPECT_EQ(log_of('c'), (terms{1, 5}));
}

TEST_F(election, a_leader_without_a_majority_steps_down) {
  form_and_elect("abc", "l");
  isolate('b');
  pass(1s);
  EXPECT_EQ(leaders(), "a");
  isolate('c');
  pass(tuned.election_timeout + tuned.heartbeat());
  EXPECT_EQ(leaders(), "");
}

TEST_F(election, a_leader_that_cannot_receive_gives_way_to_a_stable_one) {
  form_and_elect("abc");
  cut = {{'b', 'a'}, {'c', 'a'}};
  pass(1s);
  ASSERT_EQ(leaders(), "b");
  pass(5s);
  EXPECT_EQ(leaders(), "b");
  EXPECT_EQ(of('b').current_term(), term{2});
}

TEST_F(election, a_follower_whose_link_flaps_does_not_unseat_the_leader) {
  form_and_elect("abc");
  for (int flap = 1; flap <= 10; ++flap) {
    cut = {{'a', 'b'}, {'b', 'a'}};
    of('a').link_lost("b");
    of('b').link_lost("a");
    pass(flap * 70ms);
    cut.clear();
    pass(60ms);
  }
  EXPECT_GT(count_sent('c', pb::RaftMessage::kVoteRequest), 0U);
  EXPECT_EQ(leaders(), "a");
  EXPECT_EQ(of('a').current_term(), term{1});
}

TEST_F(election, a_leader_whose_disk_hangs_steps_down_and_stays_down) {
  form_and_elect("abc");
  nodes['a'].disk_hangs = true;
  propose('a');
  pass(tuned.disk_timeout);
  EXPECT_EQ(leaders(), "a");
  pass(500ms);
  ASSERT_EQ(leaders(), "b");
  propose('b');
  pass(2s);
  EXPECT_EQ(leaders(), "b");
  EXPECT_EQ(of('b').commit(), log_index{4});
}

TEST_F(election, succeeds_although_a_vote_takes_longer_than_the_timeout) {
  form("abc");
  for (int write = 0; write < 10 && leaders().empty(); ++write) {
    for (auto& each : nodes)
      each.second.disk_hangs = true;
    pass(700ms);
    // Only the writes that have waited complete; the next ones wait again.
    for (auto& each : nodes)
      if (std::exchange(each.second.writing, std::nullopt))
        each.second.core->written();
    settle();
  }
  EXPECT_EQ(leaders().size(), 1U);
}

TEST_F(election, followers_stand_at_once_when_the_leaders_link_resets) {
  form_and_elect("abcde");
  nodes['a'].core.reset();
  for (auto name : {'e', 'd', 'c', 'b'})
    of(name).link_lost("a");
  settle();
  EXPECT_EQ(leaders(), "b");
  EXPECT_EQ(of('b').current_term(), term{2});
}

TEST_F(election, followers_stand_in_turn_after_a_reset) {
  form_and_elect("abcde");
  nodes['a'].core.reset();
  nodes['b'].core.reset();
  for (auto name : {'c', 'd', 'e'})
    of(name).link_lost("a");
  EXPECT_EQ(of('c').deadline(), env.time + 10ms);
  EXPECT_EQ(of('d').deadline(), env.time + 20ms);
  EXPECT_EQ(of('e').deadline(), env.time + 30ms);
  pass(10ms);
  EXPECT_EQ(leaders(), "c");
}

TEST_F(election, a_reset_between_followers_starts_nothing) {
  form_and_elect("abc");
  of('b').link_lost("c");
  pass(1s);
  EXPECT_EQ(count_sent('c', pb::RaftMessage::kVoteRequest), 0U);
}

TEST_F(transfer, under_load_waits_for_the_target_to_catch_up) {
  form_and_elect("abc");
  nodes['c'].disk_hangs = true;
  propose('a', 20);
  ASSERT_TRUE(of('a').transfer("c") == transfer_start::started);
  pass(100ms);
  EXPECT_TRUE(of('a').is_transferring());
  EXPECT_EQ(count_sent('c', pb::RaftMessage::kStandNow), 0U);
  nodes['c'].disk_hangs = false;
  settle();
  EXPECT_EQ(leaders(), "c");
  EXPECT_EQ(of('c').commit(), log_index{22});
}

TEST_F(transfer, without_a_name_picks_the_voter_that_is_furthest_along) {
  form_and_elect("abc", "l");
  nodes['b'].disk_hangs = true;
  propose('a');
  ASSERT_TRUE(of('a').transfer({}) == transfer_start::started);
  settle();
  EXPECT_EQ(leaders(), "c");
}

TEST_F(transfer, is_given_up_if_the_target_dies_and_the_leader_goes_on) {
  form_and_elect("abc");
  ASSERT_TRUE(of('a').transfer("c") == transfer_start::started);
  nodes['c'].core.reset();
  pass(2 * tuned.election_timeout + tuned.heartbeat());
  ASSERT_FALSE(of('a').is_transferring());
  propose('a');
  EXPECT_EQ(of('b').commit(), log_index{2});
}

TEST_F(transfer, is_refused_for_a_learner_a_stranger_and_a_silent_voter) {
  form_and_elect("abc", "l");
  isolate('c');
  pass(400ms);
  EXPECT_TRUE(of('a').transfer("l") == transfer_start::not_a_voter);
  EXPECT_TRUE(of('a').transfer("z") == transfer_start::not_a_voter);
  EXPECT_TRUE(of('a').transfer("c") == transfer_start::unreachable);
  EXPECT_FALSE(of('a').is_transferring());
}

} // namespace

} // namespace althing::detail::raft
