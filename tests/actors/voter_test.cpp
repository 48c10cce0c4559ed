#include "actors/fixture.hpp"

#include <set>

namespace althing::testing {

class voter_changes : public cluster_test {
protected:
  void start_joining(const std::string& name, const std::string& via) {
    ASSERT_FALSE(world.start({.name = name,
                              .join = {simulation::address_of(via)},
                              .join_as = member_role::voter}));
  }

  void add_voter(const std::string& name, const std::string& via) {
    start_joining(name, via);
    ASSERT_TRUE(world.run_until(
      [&] { return parts(name).context().stats->is_promoted.load(); }, 10s));
    voters.push_back(name);
    await_joined(name);
  }

  void remove(const std::string& name, const std::string& via) {
    auto removed = ask(via, remove_voter_request{name});
    ASSERT_FALSE(removed.error) << describe(removed.error);
    std::erase(voters, name);
  }

  std::string last_words_of(const std::string& name) {
    EXPECT_TRUE(world.run_until([&] { return !world.is_running(name); }, 20s));
    return describe(world.failure_of(name));
  }

  void wipe(const std::string& name) {
    world.kill(name);
    world.wipe_disk(name);
  }

  /// Such as "n1 up".
  std::vector<std::string> listed_voters(const std::string& via) {
    world.run_for(200ms);
    std::vector<std::string> lines;
    for (const auto& each : user.ask(membership(via), members_request{})
                              .as<members_result>()
                              .members)
      if (each.role == member_role::voter)
        lines.push_back(
          each.name + (each.status == member_status::down ? " down" : " up"));
    return lines;
  }

  /// Keeps writes in flight through the node while `steps` run. None may fail,
  /// and each must be there exactly once.
  void under_load(const std::string& node, const std::function<void()>& steps) {
    struct tally {
      bool goes_on = true;
      size_t open = 0;
      std::set<std::string> keys;
      std::vector<std::string> errors;
    };
    auto seen = std::make_shared<tally>();
    auto writer = world.system().spawn(
      [seen](caf::event_based_actor* self, const registry_actor& to) {
        shim::send(self, caf::actor_cast<caf::actor>(self), detail::run_now{});
        return caf::behavior{[=](detail::run_now) {
          if (!seen->goes_on)
            return;
          ++seen->open;
          shim::request(self, to, caf::infinite,
                        put_request{.key = "/load/", .sequence = true})
            .then(
              [seen](const put_result& x) {
                --seen->open;
                seen->keys.insert(x.key);
              },
              [seen](const caf::error& x) {
                --seen->open;
                seen->errors.push_back(describe(x));
              });
          shim::delayed_send(self, caf::actor_cast<caf::actor>(self), 5ms,
                             detail::run_now{});
        }};
      },
      registry(node));
    steps();
    seen->goes_on = false;
    EXPECT_TRUE(world.run_until([&] { return seen->open == 0; }, 10s));
    EXPECT_THAT(seen->errors, IsEmpty());
    std::set<std::string> stored;
    for (const auto& each :
         ask(node, list_request{"/load", limits::page_entries})
           .as<list_result>()
           .entries)
      stored.insert(each.key);
    EXPECT_FALSE(stored.empty());
    EXPECT_EQ(stored, seen->keys);
    caf::anon_send_exit(writer, caf::exit_reason::user_shutdown);
  }
};

INSTANTIATE_TEST_SUITE_P(seed, voter_changes,
                         ::testing::ValuesIn(seeds_to_run(3)),
                         ::testing::PrintToStringParamName());

TEST_P(voter_changes, a_cluster_grows_from_one_to_five_and_shrinks_back) {
  tuning().journal.snapshot_after_entries = 20;
  tuning().journal.retained_weight = 0;
  found(1);
  add_client("c");
  under_load("c", [this] {
    for (const auto* name : {"n2", "n3", "n4", "n5"}) {
      world.run_for(200ms);
      add_voter(name, voters.back());
    }
    EXPECT_THAT(listed_voters("n5"),
                ElementsAre("n1 up", "n2 up", "n3 up", "n4 up", "n5 up"));
    while (voters.size() > 1) {
      auto name = voters.size() % 2 == 0 ? followers().front() : leader();
      remove(name, "c");
      EXPECT_THAT(last_words_of(name),
                  HasSubstr("was removed from the voters"));
    }
  });
  EXPECT_THAT(listed_voters(voters.front()),
              ElementsAre(voters.front() + " up"));
}

TEST_P(voter_changes, a_worker_outlasts_every_voter_that_it_first_knew) {
  found();
  add_worker("w");
  under_load("w", [this] {
    for (const auto* old : {"n3", "n2", "n1"}) {
      add_voter(std::string{"m"} + old, "w");
      remove(old, "w");
      last_words_of(old);
    }
    world.run_for(1s);
  });
  EXPECT_THAT(listed_voters("w"), ElementsAre("mn1 up", "mn2 up", "mn3 up"));
}

TEST_P(voter_changes, a_change_that_would_lose_the_majority_is_refused) {
  found();
  auto [dead, alive] = std::pair{followers()[0], followers()[1]};
  world.kill(dead);
  EXPECT_EQ(ask(alive, remove_voter_request{alive}).code(),
            errc::unsafe_change);
  EXPECT_EQ(ask(alive, remove_voter_request{"nobody"}).code(), errc::not_found);
  remove(dead, alive);
  remove(leader(), alive);
  EXPECT_EQ(ask(alive, remove_voter_request{alive}).code(),
            errc::unsafe_change);
  put(alive, "/a", "1");
}

TEST_P(voter_changes, a_wiped_voter_is_told_how_to_rejoin_and_then_can) {
  found();
  put("n1", "/a", "1");
  wipe("n3");
  start_joining("n3", "n1");
  EXPECT_THAT(last_words_of("n3"), HasSubstr("althing voter remove n3"));
  remove("n3", "n1");
  wipe("n3");
  add_voter("n3", "n2");
  world.kill("n1");
  EXPECT_EQ(get("n3", "/a"), "1");
}

TEST_P(
  voter_changes,
  a_voter_that_was_removed_while_down_stops_and_leaves_its_successor_alone) {
  found();
  world.kill("n3");
  auto old_disk = std::exchange(machine("n3").disk, {});
  remove("n3", "n1");
  add_voter("n3", "n1");
  auto before = ask("n1", status_request{}).as<node_status>().epoch;
  // The old directory comes back on another machine, under the same name.
  auto& elsewhere = machine("ghost");
  elsewhere.disk = old_disk;
  std::string words;
  auto ghost = detail::assembly::start_node(
    elsewhere,
    {.name = "n3",
     .listen = "ghost:7400",
     .data_dir = "memory",
     .on_failure = [&words](const caf::error& why) { words = describe(why); }});
  ASSERT_TRUE(ghost);
  ASSERT_TRUE(world.run_until([&] { return (*ghost)->has_stopped(); }, 10s));
  EXPECT_THAT(words, HasSubstr("n3 was removed from the voters"));
  EXPECT_EQ(ask("n3", status_request{}).as<node_status>().epoch, before);
  put("n3", "/a", "1");
}

TEST_P(voter_changes, a_voter_comes_back_at_a_new_address) {
  found();
  world.kill("n2");
  ASSERT_FALSE(world.start({.name = "n2", .listen = "moved:7400"}));
  EXPECT_EQ(await_joined("n2").address, "moved:7400");
  world.run_for(1s);

  world.kill("n3");
  world.kill("n1");
  restart("n1");
  put("n1", "/a", "1");
  EXPECT_EQ(
    ask("n1", voters_request{}).as<voters_result>().voters.at(1).address,
    "moved:7400");
}

TEST_P(voter_changes, a_sole_voter_notes_its_own_new_address) {
  found(1);
  world.kill("n1");
  ASSERT_FALSE(world.start({.name = "n1", .listen = "moved:7400"}));
  ASSERT_TRUE(world.run_until(
    [this] { return parts("n1").context().stats->is_promoted.load(); }, 5s));
  world.run_for(100ms);
  EXPECT_EQ(
    ask("n1", voters_request{}).as<voters_result>().voters.at(0).address,
    "moved:7400");
}

TEST_P(voter_changes, a_voter_waits_for_the_worker_that_has_its_name) {
  found();
  add_worker("w");
  world.kill("w");
  auto killed_at = world.now();
  add_voter("w", "n1");
  EXPECT_GT(world.now() - killed_at, 3s);
  EXPECT_THAT(world.log(), HasSubstr("a live worker has the name w"));
}

TEST_P(voter_changes, any_node_says_in_words_what_is_wrong) {
  found();
  add_worker("w", {.join = {simulation::address_of(leader())}});
  auto problems_at = [this](const std::string& node) {
    return ask(node, voters_request{}).as<voters_result>().problems;
  };
  EXPECT_THAT(problems_at("w"), IsEmpty());
  auto first = leader();
  auto others = followers();
  world.kill(others[0]);
  world.run_for(1s);
  put(first, "/a", "1");
  world.run_for(100ms);
  EXPECT_THAT(problems_at("w"),
              ElementsAre(HasSubstr(others[0] + " does not answer"),
                          "the cluster stops if one more voter fails"));
  for (const auto& each :
       ask(others[1], voters_request{}).as<voters_result>().voters)
    EXPECT_EQ(each.lag.value() > 0 && each.state == voter_state::unreachable,
              each.name == others[0])
      << each.name;
  world.kill(others[1]);
  world.run_for(2s);
  EXPECT_THAT(problems_at(first),
              ::testing::Contains(HasSubstr("reaches 1 of the 3 voters")));
}

TEST_P(voter_changes, a_new_leader_blames_no_voter_that_has_answered_it) {
  found();
  auto next = followers().front();
  ask(next, transfer_request{next}).as<leadership>();
  world.run_for(10ms);
  for (const auto& each :
       ask(next, voters_request{}).as<voters_result>().voters)
    EXPECT_NE(each.state, voter_state::unreachable) << each.name;
}

TEST_P(voter_changes, a_greedy_caller_leaves_room_for_the_others) {
  found();
  auto node = followers().front();
  auto kept = open_session(node);

  ASSERT_FALSE(world.start_client("greedy", {node}));
  put("greedy", "/a", "1");
  for (const auto& name : voters)
    world.set_disk(name, {.is_hung = true});
  std::vector<answer_ptr> flood;
  flood.reserve(60);
  while (flood.size() < 60) {
    flood.push_back(
      user.begin(registry("greedy"),
                 put_request{"/big", std::string(limits::value_bytes, 'v')}));
    world.run_for(2ms);
  }
  ASSERT_TRUE(flood.back()->has_arrived);
  EXPECT_EQ(flood.back()->code(), errc::overloaded);
  auto modest = user.begin(registry(node), put_request{"/small", "1"});
  auto renewal = user.begin(registry(node), renew_session_request{kept});
  world.run_for(10ms);
  for (const auto& name : voters)
    world.set_disk(name, {});
  EXPECT_FALSE(user.await(modest).error);
  EXPECT_FALSE(user.await(renewal).error);
}

} // namespace althing::testing
