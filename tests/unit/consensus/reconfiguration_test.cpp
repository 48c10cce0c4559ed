// Who the voters are: the core's rules while they change.

#include "unit/consensus/core_fixture.hpp"

namespace althing::detail::raft {

namespace {

class reconfiguration : public core_fixture {
protected:
  std::string voters_at(char name) {
    return letters_of(of(name).configuration());
  }

  void change(char leader, const std::string& peers,
              const std::string& removed = {}) {
    auto next = configuration_of(peers);
    for (auto name : removed) {
      auto& removal = *next.add_removals();
      removal.set_name({name});
      removal.set_directory(id_of(name).directory.value);
    }
    of(leader).reconfigure(next);
    settle();
  }

  static void put_change(pb::RaftMessage& append, int number,
                         const std::string& peers) {
    *append.mutable_append()->mutable_entries(number)->mutable_configuration()
      = configuration_of(peers);
  }

  static bool carries(const letter& next, const std::string& peers) {
    const auto& entries = next.message.append().entries();
    return std::any_of(entries.begin(), entries.end(), [&](const auto& entry) {
      return letters_of(entry.configuration()) == peers;
    });
  }

  /// Replaces "c" by a learner of the same name, which is down.
  peer_id replace_c() {
    change('a', "ab", "c");
    nodes['c'].core.reset();
    peer_id successor{"c", directory_id{1000}};
    auto next = configuration_of("abC");
    next.mutable_peers(2)->set_directory(successor.directory.value);
    of('a').reconfigure(next);
    settle();
    return successor;
  }
};

TEST_F(reconfiguration, a_change_in_the_middle_of_a_batch_holds_at_once) {
  form_and_elect("abc");
  auto append = append_of(1, at(1, 1), {1, 1, 1});
  put_change(append, 1, "abcD");
  tell('b', 'a', append);
  EXPECT_EQ(voters_at('b'), "abcD");
  EXPECT_EQ(letters_of(of('b').committed_configuration()), "abc");
}

TEST_F(reconfiguration,
       the_first_of_two_changes_holds_if_the_second_is_undone) {
  form_and_elect("abc");
  isolate('b');
  auto append = append_of(1, at(1, 1), {1, 1, 1, 1});
  put_change(append, 0, "abcD");
  put_change(append, 2, "abcd");
  tell('b', 'a', append);
  settle();
  ASSERT_EQ(voters_at('b'), "abcd");
  tell('b', 'c', append_of(2, at(3, 1), {2}));
  EXPECT_EQ(voters_at('b'), "abcD");
  settle();
  restart('b');
  EXPECT_EQ(voters_at('b'), "abcD");
}

TEST_F(reconfiguration, a_new_leader_first_commits_an_entry_of_its_own_term) {
  form_and_elect("abc");
  pass(100ms);
  loses = [](const letter& next) {
    return next.from == 'b' && next.message.has_append();
  };
  of('a').transfer("b");
  pass(100ms);
  ASSERT_EQ(leaders(), "b");
  ASSERT_TRUE(of('b').is_configuration_committed());
  EXPECT_FALSE(of('b').can_reconfigure());
  loses = nullptr;
  pass(100ms);
  EXPECT_TRUE(of('b').can_reconfigure());
}

TEST_F(reconfiguration, a_change_waits_until_the_one_before_is_committed) {
  form_and_elect("abc");
  nodes['b'].disk_hangs = true;
  change('a', "ab", "c");
  EXPECT_FALSE(of('a').can_reconfigure());
  EXPECT_FALSE(of('c').is_removed());
  nodes['b'].disk_hangs = false;
  settle();
  EXPECT_TRUE(of('a').can_reconfigure());
  EXPECT_TRUE(of('c').is_removed());
}

TEST_F(reconfiguration, a_joining_node_never_stands) {
  start_empty(id_of('d'));
  pass(3s);
  EXPECT_TRUE(sent.empty());
  EXPECT_EQ(of('d').current_term(), term{});
}

TEST_F(reconfiguration, a_learner_is_promoted_only_once_it_has_caught_up) {
  form_and_elect("abc");
  propose('a', 5);
  snapshot('a');
  start_empty(id_of('d'));
  nodes['d'].disk_hangs = true;
  change('a', "abcD");
  pass(1s);
  EXPECT_EQ(voters_at('a'), "abcD");
  nodes['d'].disk_hangs = false;
  pass(1s);
  EXPECT_EQ(voters_at('d'), "abcd");
  EXPECT_EQ(letters_of(*of('d').log().configuration_at(log_index{6})), "abc");
}

TEST_F(reconfiguration, a_learner_that_has_not_heard_of_its_promotion_votes) {
  form_and_elect("ab");
  start_empty(id_of('c'));
  loses
    = [](const letter& next) { return next.to == 'c' && carries(next, "abc"); };
  change('a', "abC");
  ASSERT_EQ(voters_at('b'), "abc");
  ASSERT_EQ(voters_at('c'), "abC");
  nodes['a'].core.reset();
  loses = nullptr;
  pass(1s);
  EXPECT_EQ(leaders(), "b");
  EXPECT_EQ(voters_at('c'), "abc");
}

TEST_F(reconfiguration, a_node_follows_a_leader_that_joined_while_it_was_away) {
  form_and_elect("abc");
  isolate('c');
  start_empty(id_of('d'));
  cut.insert({{'c', 'd'}, {'d', 'c'}});
  change('a', "abcD");
  of('a').transfer("d");
  settle();
  ASSERT_EQ(voters_at('c'), "abc");
  cut.clear();
  pass(200ms);
  EXPECT_EQ(of('c').leader_name(), "d");
  EXPECT_EQ(voters_at('c'), "abcd");
}

TEST_F(reconfiguration, a_sole_voter_that_loses_a_promotion_does_not_diverge) {
  form_and_elect("a");
  start_empty(id_of('b'));
  isolate('b');
  change('a', "aB");
  nodes['a'].disk_hangs = true;
  cut.clear();
  pass(200ms);
  ASSERT_EQ(voters_at('b'), "ab");
  restart('a');
  ASSERT_EQ(voters_at('a'), "aB");
  pass(1s);
  EXPECT_EQ(log_of('a'), (terms{1, 1, 2, 2}));
  EXPECT_EQ(log_of('b'), log_of('a'));
}

TEST_F(reconfiguration, two_voters_shrink_to_one_that_goes_on) {
  form_and_elect("ab");
  change('a', "a", "b");
  nodes['b'].core.reset();
  pass(1s);
  propose('a');
  EXPECT_EQ(of('a').commit(), log_index{3});
}

TEST_F(reconfiguration,
       the_follower_of_two_goes_on_when_the_leader_is_removed) {
  form_and_elect("ab");
  change('a', "b", "a");
  ASSERT_TRUE(of('a').is_removed());
  nodes['a'].core.reset();
  pass(1s);
  ASSERT_EQ(leaders(), "b");
  propose('b');
  EXPECT_EQ(of('b').commit(), log_index{4});
}

TEST_F(reconfiguration, a_leader_does_not_count_itself_for_its_own_removal) {
  form_and_elect("abc");
  nodes['c'].disk_hangs = true;
  change('a', "bc", "a");
  EXPECT_EQ(of('a').commit(), log_index{1});
  EXPECT_EQ(leaders(), "a");
  nodes['c'].disk_hangs = false;
  settle();
  EXPECT_TRUE(of('a').is_removed());
  EXPECT_EQ(leaders(), "b");
}

TEST_F(reconfiguration, a_removed_leader_steps_down_if_nobody_takes_over) {
  form_and_elect("abc");
  loses = [](const letter& next) { return next.message.has_stand_now(); };
  change('a', "bc", "a");
  EXPECT_TRUE(of('a').is_transferring());
  pass(2s);
  EXPECT_EQ(leaders(), "b");
}

TEST_F(reconfiguration, a_leader_that_alone_holds_its_removal_stands_again) {
  form_and_elect("ab");
  isolate('a');
  change('a', "b", "a");
  restart('a');
  cut.clear();
  pass(1s);
  EXPECT_EQ(leaders(), "b");
  EXPECT_EQ(voters_at('b'), "b");
}

TEST_F(reconfiguration,
       a_voter_removed_while_away_learns_so_and_disturbs_none) {
  form_and_elect("abc");
  isolate('c');
  change('a', "ab", "c");
  pass(1s);
  ASSERT_FALSE(of('c').is_removed());
  cut.clear();
  pass(1s);
  EXPECT_TRUE(of('c').is_removed());
  tell('a', 'c', vote_request(9, at(9, 8), false));
  tell('b', 'c', vote_request(9, at(9, 8), false));
  pass(1s);
  EXPECT_EQ(leaders(), "a");
  EXPECT_EQ(of('a').current_term(), term{1});
}

TEST_F(reconfiguration, a_late_reply_of_a_names_old_holder_counts_for_nothing) {
  form_and_elect("abc");
  auto successor = replace_c();
  tell('a', 'c', accepted(1, 3));
  EXPECT_EQ(voters_at('a'), "abC");
  of('a').receive(successor, accepted(1, 3));
  of('a').take_work();
  EXPECT_EQ(voters_at('a'), "abc");
}

TEST_F(reconfiguration, a_vote_of_a_names_old_holder_counts_for_nothing) {
  form_and_elect("abc");
  auto successor = replace_c();
  start_empty(successor);
  pass(200ms);
  isolate('b');
  pb::RaftMessage message;
  message.set_term(1);
  message.mutable_stand_now();
  tell('b', 'a', message);
  settle();
  message.set_term(2);
  message.mutable_vote_reply()->set_granted(true);
  tell('b', 'c', message);
  EXPECT_FALSE(of('b').is_leader());
  of('b').receive(successor, std::move(message));
  EXPECT_TRUE(of('b').is_leader());
}

TEST_F(reconfiguration, two_holders_of_a_name_do_not_both_get_one_vote) {
  form("abc");
  preload('a', 1, {});
  tell('a', 'c', vote_request(1, {}, false));
  isolate('a');
  settle();
  ASSERT_EQ(nodes['a'].disk.state.vote, id_of('c'));
  of('a').receive({"c", directory_id{1000}}, vote_request(1, {}, false));
  auto reply = of('a').take_work().messages.at(0).message;
  ASSERT_TRUE(reply.has_vote_reply());
  EXPECT_FALSE(reply.vote_reply().granted());
}

TEST_F(reconfiguration, a_names_new_holder_ignores_what_is_meant_for_the_old) {
  form_and_elect("abc");
  start_empty({"c", directory_id{1000}});
  propose('a');
  pass(1s);
  EXPECT_GT(count_sent('c', pb::RaftMessage::kHeartbeat), 0U);
  EXPECT_EQ(of('c').current_term(), term{});
}

} // namespace

} // namespace althing::detail::raft
