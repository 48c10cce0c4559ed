#include "althing/leader/support_check.hpp"

#include "actors/fixture.hpp"

namespace althing::testing {

class levels : public cluster_test {
protected:
  static constexpr cluster_level old_release{0};
  static constexpr cluster_level new_release{1};

  void found_with(const std::vector<cluster_level>& releases) {
    node_options options;
    for (size_t number = 1; number <= releases.size(); ++number) {
      voters.push_back("n" + std::to_string(number));
      options.voters[voters.back()] = simulation::address_of(voters.back());
    }
    for (size_t at = 0; at < voters.size(); ++at) {
      tuning().max_level = releases[at];
      options.name = voters[at];
      ASSERT_FALSE(world.start(options));
    }
    for (const auto& name : voters)
      await_joined(name);
  }

  void restart_with(const std::string& name, cluster_level release) {
    world.kill(name);
    tuning().max_level = release;
    restart(name);
  }

  void install(const std::string& name, cluster_level release) {
    restart_with(name, release);
    await_joined(name);
  }

  /// Three voters of the new release, at level 0.
  void found_and_install() {
    found_with({old_release, new_release, new_release});
    install("n1", new_release);
  }

  void start_joining(const std::string& name, cluster_level release) {
    tuning().max_level = release;
    ASSERT_FALSE(world.start({.name = name,
                              .join = {simulation::address_of("n2")},
                              .join_as = member_role::voter}));
  }

  releases_result releases(const std::string& via) {
    world.run_for(300ms);
    return ask(via, releases_request{}).as<releases_result>();
  }

  std::string refusal_at(const std::string& via) {
    return ALTHING_REJECTION(ask(via, upgrade_request{}), unsafe_change)
      .message;
  }

  cluster_level upgrade_at(const std::string& via) {
    return ask(via, upgrade_request{}).as<upgrade_result>().level;
  }

  std::string last_words_of(const std::string& name) {
    EXPECT_TRUE(world.run_until([&] { return !world.is_running(name); }, 20s));
    return describe(world.failure_of(name));
  }
};

ALTHING_RUN_WITH_SEEDS(levels, 3);

TEST_P(levels, a_cluster_of_new_founders_begins_at_the_newest) {
  found_with({new_release, new_release, new_release});
  EXPECT_EQ(releases("n3").level, new_release);
  EXPECT_FALSE(releases("n3").upgrade_due);
}

TEST_P(levels, one_old_founder_keeps_a_cluster_at_0_and_is_shown) {
  found_with({new_release, new_release, old_release});
  auto shown = releases("n1");
  EXPECT_EQ(shown.level, old_release);
  EXPECT_FALSE(shown.upgrade_due);
  ASSERT_EQ(shown.members.size(), 3U);
  EXPECT_EQ(shown.members[1].max_level, new_release);
  EXPECT_EQ(shown.members[2].max_level, old_release);
}

TEST_P(levels, only_an_upgrade_raises_it_and_that_may_be_repeated) {
  found_and_install();
  world.run_for(10s);
  EXPECT_EQ(releases("n1").level, old_release);
  EXPECT_TRUE(releases("n1").upgrade_due);
  add_client("c");
  EXPECT_EQ(upgrade_at("c"), new_release);
  EXPECT_FALSE(releases("c").upgrade_due);
  // With nothing to raise, a voter that is down is not in the way.
  world.kill(followers().front());
  EXPECT_EQ(upgrade_at("c"), new_release);
}

TEST_P(levels, an_upgrade_names_the_voters_that_are_old_or_silent) {
  found_with({new_release, new_release, new_release, old_release, new_release});
  ASSERT_FALSE(ask("n1", transfer_request{"n1"}).error);
  world.pause("n5");
  EXPECT_THAT(refusal_at("n2"), HasSubstr("n4, n5 have not shown support"));
  EXPECT_EQ(releases("n1").level, old_release);
}

TEST_P(levels, a_voter_that_has_gone_back_is_in_the_way_at_once) {
  found_and_install();
  auto back = followers().front();
  restart_with(back, old_release);
  EXPECT_THAT(refusal_at(leader()), HasSubstr(back + " has not shown"));
}

TEST_P(levels, a_learner_is_in_the_way_until_it_is_removed) {
  found_and_install();
  auto leading = leader();
  start_joining("n4", old_release);
  ASSERT_TRUE(world.run_until(
    [&] { return !parts("n4").context().stats->journal.get().leader.empty(); },
    10s));
  world.kill("n4");
  EXPECT_THAT(refusal_at(leading), HasSubstr("n4 has not shown"));
  ASSERT_FALSE(ask(leading, remove_voter_request{"n4"}).error);
  EXPECT_EQ(upgrade_at(leading), new_release);
}

TEST_P(levels, support_does_not_pass_to_an_old_node_of_the_same_name) {
  found(1);
  detail::support_check check{parts("n1").context()};
  auto answer = check.question();
  answer.set_max_level(new_release.value);
  check.on_answer("n2", answer);
  check.note("n2", old_release);
  check.on_answer("n2", answer);
  EXPECT_TRUE(std::holds_alternative<pb::Error>(
    check.outcome({"n1", "n2"}, old_release)));
}

TEST_P(levels, it_outlasts_a_restart_of_all_and_reaches_a_voter_by_snapshot) {
  tuning().journal.snapshot_after_entries = 5;
  tuning().journal.retained_weight = 1;
  found_and_install();
  upgrade_at("n1");
  for (auto round = 0; round < 20; ++round)
    put("n1", "/a", "1");
  for (const auto& name : voters)
    restart_with(name, new_release);
  start_joining("n4", new_release);
  await_joined("n4");
  world.run_for(3s);
  EXPECT_EQ(parts("n4").context().stats->view.get().level(), 1U);
  EXPECT_THAT(ask("n4", voters_request{}).as<voters_result>().problems,
              IsEmpty());
}

TEST_P(levels, an_old_voter_that_has_missed_the_upgrade_is_told_why_it_is_out) {
  found_and_install();
  auto leading = leader();
  auto late = followers().front();
  // It shows its support, and is gone before the upgrade is on its disk.
  world.set_disk(late, {.is_hung = true});
  EXPECT_EQ(upgrade_at(leading), new_release);
  world.power_off(late);
  world.set_disk(late, {});
  restart_with(late, old_release);
  world.run_for(3s);
  EXPECT_THAT(world.log(), HasSubstr("the cluster is at level 1, and " + late
                                     + " supports only level 0"));
  EXPECT_FALSE(parts(late).context().stats->view.get().has_leader());
  install(late, new_release);
  EXPECT_EQ(releases(late).level, new_release);
}

TEST_P(levels, an_old_release_cannot_become_a_voter_but_works_as_a_worker) {
  found();
  start_joining("n4", old_release);
  EXPECT_THAT(last_words_of("n4"),
              HasSubstr("at level 1, and this node supports only level 0"));
  EXPECT_EQ(ask("n1", voters_request{}).as<voters_result>().voters.size(), 3U);
  add_worker("w");
  put("w", "/a", "1");
  EXPECT_EQ(get("n1", "/a"), "1");
}

TEST_P(levels, an_upgrade_is_no_change_of_leader_to_subscribers) {
  found_and_install();
  world.run_for(1s);
  agent subscriber{world};
  subscriber.ask(membership("n2"), subscribe_request{});
  world.run_for(100ms);
  auto before = subscriber.seen().lines;
  upgrade_at("n2");
  world.run_for(1s);
  EXPECT_EQ(subscriber.seen().lines, before);
}

TEST_P(levels, only_an_admin_may_upgrade) {
  found_and_install();
  auto handle = world.node("n1").client_handle();
  EXPECT_EQ(user.ask(handle, upgrade_request{}).code(), errc::forbidden);
  EXPECT_EQ(releases("n1").level, old_release);
}

TEST_P(levels, a_voter_whose_state_differs_is_named_until_it_is_replaced) {
  found();
  auto leading = leader();
  auto odd = followers().front();
  auto problems = [&] {
    return ask(leading, voters_request{}).as<voters_result>().problems;
  };
  // With another bound, it refuses a session that the others open.
  tuning().registry.sessions = 1;
  install(odd, new_release);
  world.run_for(3s);
  ASSERT_THAT(problems(), IsEmpty());
  open_session(leading);
  world.run_for(3s);
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("the states of " + odd + " and "
                                                + leading + " differ")));
  EXPECT_TRUE(parts(odd).context().stats->diverged.get().contains(leading));
  tuning().registry = {};
  install(odd, new_release);
  world.run_for(3s);
  EXPECT_THAT(problems(), IsEmpty());
}

} // namespace althing::testing
