#include "actors/job_fixture.hpp"

namespace althing::testing {

namespace {

put_job_request put_at(uint64_t version, std::string config = {}) {
  return {{.path = "a", .type = "worker", .config = std::move(config)},
          version};
}

std::vector<std::string> paths_in(const answer& listing) {
  std::vector<std::string> paths;
  for (const auto& each : listing.as<jobs_result>().jobs)
    paths.push_back(each.spec.path);
  return paths;
}

} // namespace

ALTHING_JOB_SUITE(catalog);

TEST_P(catalog, a_job_is_written_and_read_at_any_node) {
  found_with_workers(1);
  add_client("c");
  job_spec spec{"t/n/a", "worker", 3, false, {{"zone", "x"}}, "{}", true};
  auto created = ask("c", put_job_request{spec}).as<job_version>();
  EXPECT_EQ(created.version, 1U);
  for (const auto* node : {"n1", "n2", "n3", "w1", "c"}) {
    auto got = ask(node, get_job_request{"t/n/a"}).as<job_info>();
    EXPECT_EQ(got.id, created.id);
    EXPECT_EQ(std::tie(got.spec.path, got.spec.type, got.spec.instances,
                       got.spec.labels, got.spec.config, got.spec.stopped),
              std::tie(spec.path, spec.type, spec.instances, spec.labels,
                       spec.config, spec.stopped));
    EXPECT_TRUE(
      ask(node, job_exists_request{"t/n/a"}).as<job_exists_result>().exists);
    auto updated = ask(node, put_job_request{spec}).as<job_version>();
    EXPECT_EQ(updated.id, created.id);
    EXPECT_EQ(updated.version, got.version + 1);
  }
  ask("w1", delete_job_request{"t/n/a"}).as<empty_result>();
  EXPECT_EQ(ask("n2", get_job_request{"t/n/a"}).code(), errc::not_found);
  EXPECT_FALSE(
    ask("c", job_exists_request{"t/n/a"}).as<job_exists_result>().exists);
}

TEST_P(catalog, jobs_are_listed_by_tenant_and_namespace_in_pages) {
  found(1);
  for (const auto* path : {"t/n/a", "t/n/b", "t/nn/a", "tt/n/a", "t/n/c", "z"})
    submit({.path = path});
  ask("n1", delete_job_request{"t/n/c"}).as<empty_result>();
  EXPECT_THAT(paths_in(ask("n1", jobs_request{"t/n"})),
              ElementsAre("t/n/a", "t/n/b"));
  EXPECT_THAT(paths_in(ask("n1", jobs_request{"t"})),
              ElementsAre("t/n/a", "t/n/b", "t/nn/a"));
  auto first = ask("n1", jobs_request{.limit = 2});
  EXPECT_THAT(paths_in(first), ElementsAre("default/default/z", "t/n/a"));
  EXPECT_TRUE(first.as<jobs_result>().more);
  auto rest = ask("n1", jobs_request{.after = "t/n/a"});
  EXPECT_THAT(paths_in(rest), ElementsAre("t/n/b", "t/nn/a", "tt/n/a"));
  EXPECT_FALSE(rest.as<jobs_result>().more);
}

TEST_P(catalog, a_malformed_or_oversized_spec_is_refused) {
  found(1);
  auto code = [this](job_spec spec) {
    return ask("n1", put_job_request{std::move(spec)}).code();
  };
  EXPECT_EQ(code({"t/a", "worker"}), errc::invalid_argument);
  EXPECT_EQ(code({"a", ""}), errc::invalid_argument);
  EXPECT_EQ(code({"a", "worker", limits::job_instances + 1}), errc::too_large);
  EXPECT_EQ(code({.path = "a",
                  .type = "worker",
                  .config = std::string(limits::config_bytes + 1, 'x')}),
            errc::too_large);
  EXPECT_THAT(paths_in(ask("n1", jobs_request{})), IsEmpty());
}

TEST_P(catalog, the_token_is_checked_before_the_version) {
  found();
  ask("n1", put_at(5)).as<job_version>();
  auto late = put_at(4);
  late.options.forward = false;
  auto refused = ALTHING_REJECTION(ask(followers()[0], late), not_leader);
  EXPECT_EQ(refused.leader.value().name, leader());
  auto outdated = ALTHING_REJECTION(ask(leader(), late), outdated);
  EXPECT_EQ(outdated.stored, 5U);
  EXPECT_EQ(outdated.requested, 4U);
}

TEST_P(catalog, a_version_must_rise_and_may_leave_gaps) {
  found(1);
  EXPECT_EQ(ask("n1", put_at(10)).as<job_version>().version, 10U);
  EXPECT_EQ(ask("n1", put_at(10)).code(), errc::outdated);
  EXPECT_EQ(ask("n1", stop_job_request{"a", 10}).code(), errc::outdated);
  EXPECT_EQ(ask("n1", start_job_request{"a", 9}).code(), errc::outdated);
  EXPECT_EQ(ask("n1", delete_job_request{"a", 10}).code(), errc::outdated);
  EXPECT_EQ(ask("n1", put_at(99)).as<job_version>().version, 99U);
}

TEST_P(catalog, of_racing_writes_with_one_version_only_one_wins) {
  found();
  std::map<std::string, answer_ptr> writes;
  for (const auto& node : voters)
    writes[node] = user.begin(registry(node), put_at(1, node));
  std::vector<std::string> winners;
  for (const auto& [node, write] : writes)
    if (user.await(write).code() != errc::outdated)
      winners.push_back(node);
  EXPECT_THAT(winners, ElementsAre(info("a").spec.config));
}

TEST_P(catalog, deleting_an_unknown_job_succeeds_and_changes_nothing) {
  found_with_workers(1);
  auto before = current_revision("n1");
  ask("n2", delete_job_request{"a"}).as<empty_result>();
  EXPECT_EQ(ask("n2", stop_job_request{"a"}).code(), errc::not_found);
  EXPECT_EQ(ask("n2", start_job_request{"a"}).code(), errc::not_found);
  world.run_for(1s);
  EXPECT_EQ(current_revision("n1"), before);
}

TEST_P(catalog, a_write_that_changes_nothing_schedules_nothing) {
  found_with_workers(2);
  run_job("a", 3);
  auto before = current_revision("n1");
  submit({.path = "a", .instances = 3});
  world.run_for(1s);
  EXPECT_EQ(current_revision("n1"), before.next());
  EXPECT_THAT(done->attempts, SizeIs(3));
}

TEST_P(catalog, a_late_update_after_a_delete_is_outdated) {
  found_with_workers(1);
  auto first = ask("n1", put_at(1)).as<job_version>();
  await_running("a", 1);
  ask("n1", delete_job_request{"a", 3}).as<empty_result>();
  EXPECT_EQ(ALTHING_REJECTION(ask("n2", put_at(2)), outdated).stored, 3U);
  world.run_for(1s);
  EXPECT_EQ(ask("n3", get_job_request{"a"}).code(), errc::not_found);
  EXPECT_THAT(live(), IsEmpty());
  EXPECT_NE(ask("n2", put_at(4)).as<job_version>().id, first.id);
  await_running("a", 1);
}

TEST_P(catalog, an_append_that_fails_leaves_memory_unchanged) {
  found(3, hosting());
  auto cut_off = leader();
  world.isolate(cut_off);
  EXPECT_EQ(ask(cut_off, put_at(1)).code(), errc::outcome_unknown);
  EXPECT_EQ(ask(cut_off, get_job_request{"a", true}).code(), errc::not_found);
  world.heal();
  world.run_for(3s);
  EXPECT_THAT(done->attempts, IsEmpty());
  EXPECT_EQ(ask(cut_off, put_at(1)).as<job_version>().version, 1U);
}

TEST_P(catalog, a_stopped_job_keeps_its_spec_and_starts_again) {
  found_with_workers(2);
  run_job("a", 2);
  ask("w1", stop_job_request{"a"}).as<job_version>();
  await_running("a", 0);
  EXPECT_TRUE(info("a").spec.stopped);
  EXPECT_EQ(ask("w2", start_job_request{"a"}).as<job_version>().version, 3U);
  await_running("a", 2);
}

ALTHING_JOB_SUITE(placement);

TEST_P(placement, an_instance_goes_to_the_least_loaded_member_that_matches) {
  found_with_workers(1);
  add_worker("x1", hosting({.labels = {{"zone", "x"}}}));
  add_worker("x2", hosting({.labels = {{"zone", "x"}}}));
  add_worker("x3", {.labels = {{"zone", "x"}}});
  submit({.path = "a", .instances = 4, .labels = {{"zone", "x"}}});
  await_running("a", 4);
  EXPECT_THAT(spread(), ElementsAre(Pair("x1", 2), Pair("x2", 2)));
  run_job("b", 2);
  EXPECT_THAT(hosts("b"), ElementsAre("w1", "w1"));
}

TEST_P(placement, an_update_restarts_instances_in_place_with_the_new_config) {
  found_with_workers(2);
  submit({.path = "a", .instances = 4, .config = "old"});
  await_running("a", 4);
  auto before = hosts("a");
  add_worker("idle", hosting());
  submit({.path = "a", .instances = 4, .config = "new"});
  world.run_for(1s);
  EXPECT_EQ(hosts("a"), before);
  EXPECT_THAT(done->attempts, SizeIs(8));
  for (uint64_t index = 0; const auto* each : live("a")) {
    EXPECT_EQ(each->index, index++);
    EXPECT_EQ(each->config, "new");
  }
}

TEST_P(placement, new_labels_move_only_the_instances_that_no_longer_match) {
  found_with_workers(1);
  add_worker("x", hosting({.labels = {{"zone", "x"}}}));
  run_job("a", 2);
  submit({.path = "a", .instances = 2, .labels = {{"zone", "x"}}});
  world.run_for(1s);
  EXPECT_THAT(hosts("a"), ElementsAre("x", "x"));
  EXPECT_THAT(done->attempts, SizeIs(3));
}

TEST_P(placement, scaling_changes_only_the_difference) {
  found_with_workers(3);
  run_job("a", 3);
  auto first = live("a");
  run_job("a", 7);
  run_job("a", 2);
  EXPECT_THAT(live("a"), ElementsAre(first[0], first[1]));
  EXPECT_THAT(done->attempts, SizeIs(7));
}

TEST_P(placement, a_job_can_run_once_on_every_matching_member) {
  found_with_workers(2);
  submit({.path = "a", .every_member = true});
  await_running("a", 2);
  add_worker("w3", hosting());
  await_running("a", 3);
  world.stop("w1");
  await_running("a", 2);
  EXPECT_THAT(spread(), ElementsAre(Pair("w2", 1), Pair("w3", 1)));
  EXPECT_THAT(done->attempts, SizeIs(3));
}

TEST_P(placement, a_job_without_a_host_is_pending_and_starts_when_one_joins) {
  found_with_workers(1);
  submit({.path = "a", .labels = {{"gpu", "yes"}}});
  world.run_for(1s);
  auto pending = info("a");
  EXPECT_EQ(pending.assignments.at(0).status, instance_status::pending);
  EXPECT_EQ(pending.obstacle,
            "no live member has the type worker and the label gpu=yes");
  add_worker("g", hosting({.labels = {{"gpu", "yes"}}}));
  await_running("a", 1);
  EXPECT_THAT(hosts("a"), ElementsAre("g"));
  EXPECT_EQ(info("a").obstacle, "");
}

TEST_P(placement, a_member_that_reconnects_within_its_ttl_keeps_instances) {
  found_with_workers(2);
  run_job("a", 2);
  auto before = live("a");
  world.isolate("w1");
  world.run_for(1s);
  world.heal();
  for (const auto& voter : voters)
    world.disconnect("w1", voter);
  world.kill(leader());
  world.run_for(10s);
  EXPECT_EQ(live("a"), before);
}

TEST_P(placement, a_member_that_was_suspended_restarts_its_instances) {
  found();
  add_worker("w1", hosting({.member_ttl = 20s}));
  run_job("a");
  add_worker("w2", hosting());
  world.isolate("w1");
  ASSERT_TRUE(world.run_until([this] { return live().empty(); }, 16s));
  world.heal();
  await_running("a", 1);
  EXPECT_THAT(hosts("a"), ElementsAre("w1"));
  EXPECT_GT(live()[0]->fence.token, done->attempts[0].fence.token);
  EXPECT_EQ(reply(handle("n1", "a")), "w1/0");
}

TEST_P(placement, the_instances_of_a_killed_member_move_after_its_ttl) {
  found_with_workers(2);
  run_job("a", 2);
  world.kill("w1");
  restart("w1");
  world.run_for(3s);
  EXPECT_THAT(hosts("a"), ElementsAre("w2"));
  world.run_for(3s);
  EXPECT_THAT(live("a"), SizeIs(2));
}

TEST_P(placement, a_restarted_voter_inherits_no_instance_before_expiry) {
  found(3, hosting());
  run_job("a");
  auto host = hosts("a")[0];
  world.kill(host);
  restart(host);
  await_joined(host);
  world.run_for(1s);
  EXPECT_THAT(live(), IsEmpty());
  await_running("a", 1);
}

TEST_P(placement, a_cut_off_instance_is_killed_before_its_successor_starts) {
  done->linger = 1h;
  found_with_workers(2);
  run_job("a");
  world.isolate("w1");
  world.run_for(6s);
  EXPECT_THAT(hosts("a"), ElementsAre("w2"));
  EXPECT_THAT(world.log(), HasSubstr("[w1] this member is suspended"));
}

TEST_P(placement, an_instance_stops_when_its_machine_wakes_from_sleep) {
  found_with_workers(1);
  run_job("a");
  world.isolate("w1");
  machine("w1").time_asleep = 1h;
  world.run_for(300ms);
  EXPECT_THAT(live(), IsEmpty());
}

TEST_P(placement, a_paused_instance_that_wakes_is_fenced_and_stopped) {
  found_with_workers(2);
  run_job("a");
  auto write_with = [this](const fence& given) {
    return ask("n1", put_request{.key = "/k", .fence = given}).code();
  };
  auto old = live()[0]->fence;
  EXPECT_EQ(write_with(old), std::nullopt);
  world.pause("w1");
  world.run_for(6s);
  EXPECT_THAT(std::exchange(done->overlaps, {}), ElementsAre("w1 and w2"));
  EXPECT_EQ(write_with(old), errc::fenced);
  world.resume("w1");
  world.run_for(1s);
  EXPECT_THAT(hosts("a"), ElementsAre("w2"));
  EXPECT_EQ(write_with(live()[0]->fence), std::nullopt);
  EXPECT_EQ(info("a").assignments.at(0).fence.token, live()[0]->fence.token);
}

TEST_P(placement, a_crashed_instance_restarts_with_back_off_and_shows_why) {
  found_with_workers(1);
  run_job("a");
  for (auto least = 100ms; least <= 1600ms; least *= 2) {
    auto old = live()[0]->fence;
    auto crashed_at = world.now();
    EXPECT_EQ(call(handle("n1", "a"), "crash").code(), errc::timeout);
    world.run_for(20ms);
    EXPECT_EQ(info("a").assignments.at(0).status, instance_status::restarting);
    EXPECT_EQ(ask("n1", put_request{.key = "/k", .fence = old}).code(),
              errc::fenced);
    await_running("a", 1);
    EXPECT_GE(live()[0]->started_at - crashed_at, least);
    EXPECT_LT(live()[0]->started_at - crashed_at, least + 100ms);
  }
  auto status = info("a").assignments.at(0);
  EXPECT_EQ(status.restarts, 5U);
  EXPECT_THAT(status.last_error, HasSubstr("out of cheese"));
}

TEST_P(placement, a_factory_that_fails_counts_as_a_crash) {
  node_options options;
  options.job_types["null"] = [](const auto&) { return caf::actor{}; };
  options.job_types["throws"]
    = [](const auto&) -> caf::actor { throw std::runtime_error{"bad config"}; };
  found(1, options);
  submit({"a", "null"});
  submit({"b", "throws"});
  world.run_for(2s);
  EXPECT_THAT(info("a").assignments.at(0).last_error, HasSubstr("no actor"));
  EXPECT_THAT(info("b").assignments.at(0).last_error, HasSubstr("bad config"));
  EXPECT_EQ(info("b").assignments.at(0).restarts, 4U);
  ask("n1", stop_job_request{"b"}).as<job_version>();
  await_running("b", 0);
}

TEST_P(placement, an_instance_that_ignores_its_exit_is_killed_after_the_grace) {
  done->linger = 1h;
  found_with_workers(1, {.stop_grace = 2s});
  run_job("a");
  ask("n1", stop_job_request{"a"}).as<job_version>();
  world.run_for(1900ms);
  EXPECT_EQ(info("a").assignments.at(0).status, instance_status::stopping);
  world.run_for(200ms);
  EXPECT_THAT(live(), IsEmpty());
}

TEST_P(placement, a_job_made_anew_waits_for_the_deleted_ones_instance) {
  done->linger = 1s;
  found_with_workers(2);
  run_job("a");
  ask("n1", delete_job_request{"a"}).as<empty_result>();
  run_job("a");
  EXPECT_THAT(done->attempts, SizeIs(2));
}

TEST_P(placement, a_drain_empties_a_member_shows_progress_and_can_be_undone) {
  done->linger = 1s;
  found_with_workers(2);
  run_job("a", 4);
  auto load
    = [this] { return ask("n1", drain_request{"w1"}).as<member_load>(); };
  EXPECT_TRUE(load().draining);
  world.run_for(500ms);
  EXPECT_EQ(load().instances, 2U);
  world.run_for(1s);
  EXPECT_EQ(load().instances, 0U);
  // It outlasts the member's renewals.
  world.run_for(5s);
  run_job("b");
  EXPECT_THAT(spread(), ElementsAre(Pair("w2", 5)));
  EXPECT_FALSE(ask("n2", drain_request{"w1", true}).as<member_load>().draining);
  run_job("c");
  EXPECT_THAT(hosts("c"), ElementsAre("w1"));
}

TEST_P(placement, a_drain_with_nowhere_to_go_is_an_unsafe_change) {
  found_with_workers(2);
  run_job("a", 2);
  ask("n1", drain_request{"w1"}).as<member_load>();
  await_running("a", 2);
  auto refused = ask("n1", drain_request{"w2"});
  EXPECT_THAT(ALTHING_REJECTION(refused, unsafe_change).message,
              HasSubstr("default/default/a"));
  EXPECT_EQ(ask("n1", drain_request{"nobody"}).code(), errc::not_found);
  world.run_for(1s);
  EXPECT_THAT(hosts("a"), ElementsAre("w2", "w2"));
}

TEST_P(placement, a_rebalance_evens_the_loads_with_the_fewest_moves) {
  found_with_workers(1);
  run_job("a", 6);
  run_job("b", 4);
  add_worker("w2", hosting());
  add_worker("w3", hosting());
  world.run_for(1s);
  EXPECT_THAT(spread(), ElementsAre(Pair("w1", 10)));
  ask("w3", rebalance_request{}).as<empty_result>();
  world.run_for(1s);
  EXPECT_THAT(spread(),
              ElementsAre(Pair("w1", 4), Pair("w2", 3), Pair("w3", 3)));
  EXPECT_THAT(done->attempts, SizeIs(16));
  EXPECT_FALSE(ask("n1", loads_request{}).as<loads_result>().rebalancing);
}

TEST_P(placement, a_setting_rebalances_whenever_a_member_joins) {
  found_with_workers(1, {.rebalance_on_join = true});
  run_job("a", 4);
  add_worker("w2", hosting());
  world.run_for(1s);
  EXPECT_THAT(spread(), ElementsAre(Pair("w1", 2), Pair("w2", 2)));
}

namespace {

/// Nine instances, which are slow to stop, and a leader that dies.
class new_leader : public job_test {
protected:
  void drain(timespan lifetime) {
    found_with_workers(3);
    run_job("a", 9);
    interrupt(drain_request{"w1"}, lifetime, 3);
    EXPECT_THAT(spread(), ElementsAre(Pair("w2", 5), Pair("w3", 4)));
  }

  void rebalance(timespan lifetime) {
    found_with_workers(1);
    run_job("a", 9);
    add_worker("w2", hosting());
    interrupt(rebalance_request{}, lifetime, 4);
    EXPECT_THAT(spread(), ElementsAre(Pair("w1", 5), Pair("w2", 4)));
    EXPECT_FALSE(ask(leader(), loads_request{}).as<loads_result>().rebalancing);
  }

private:
  /// The leader lasts for `lifetime` after it has accepted the request.
  template <class Request>
  void interrupt(Request request, timespan lifetime, size_t moves) {
    done->linger = 100ms;
    auto old = leader();
    ASSERT_FALSE(ask(old, request).error);
    world.run_for(lifetime);
    // The cut also holds back a plan that is on its way to the followers.
    world.isolate(old);
    world.power_off(old);
    world.run_for(200ms);
    EXPECT_THAT(live(), SizeIs(lifetime == 0ms ? 9 : 9 - moves));
    EXPECT_THAT(done->attempts, SizeIs(9));
    world.run_for(3s);
    EXPECT_THAT(done->attempts, SizeIs(9 + moves));
  }
};

ALTHING_RUN_WITH_SEEDS(new_leader, 3);

} // namespace

TEST_P(new_leader, plans_a_drain_that_was_only_asked_for) {
  drain(0ms);
}

TEST_P(new_leader, finishes_a_drain_and_nothing_starts_twice) {
  drain(50ms);
}

TEST_P(new_leader, plans_a_rebalance_that_was_only_asked_for) {
  rebalance(0ms);
}

TEST_P(new_leader, finishes_a_rebalance_and_nothing_starts_twice) {
  rebalance(50ms);
}

TEST_P(placement, a_successor_waits_while_a_host_and_the_next_leave_slowly) {
  done->linger = 3s;
  found_with_workers(3);
  run_job("a");
  world.stop("w1");
  world.run_for(chance().between(0ms, 20ms));
  world.stop("w2");
  world.run_for(2900ms);
  EXPECT_THAT(hosts("a"), ElementsAre("w1"));
  world.run_for(350ms);
  EXPECT_THAT(hosts("a"), ElementsAre("w3"));
  EXPECT_THAT(done->attempts, SizeIs(2));
}

TEST_P(placement, a_successor_that_is_slow_to_leave_too_is_passed_over) {
  done->linger = 3s;
  found_with_workers(3);
  for (const auto* path : {"a", "b", "c"})
    run_job(path);
  world.stop("w1");
  world.run_for(100ms);
  world.stop("w2");
  world.run_for(2800ms);
  ASSERT_TRUE(world.is_running("w2"));
  EXPECT_THAT(hosts("a"), ElementsAre("w1"));
  world.run_for(1s);
  EXPECT_THAT(spread(), ElementsAre(Pair("w3", 3)));
  EXPECT_THAT(done->attempts, SizeIs(5));
}

TEST_P(placement, a_singleton_takes_one_call_and_moves_on_a_clean_stop) {
  found();
  for (const auto& node : voters)
    ASSERT_FALSE(parts(node).declare_singleton("one", worker_factory(), false));
  EXPECT_TRUE(parts("n1").declare_singleton("a/b", worker_factory(), false));
  reply(handle("n1", "one", {.waits = true}));
  world.run_for(1s);
  ASSERT_THAT(done->attempts, SizeIs(1));
  auto host = hosts("one")[0];
  auto singleton = handle(host == "n1" ? "n2" : "n1", "one");
  auto stopped_at = world.now();
  world.stop(host);
  world.run_for(1ms);
  EXPECT_NE(reply(singleton), host + "/0");
  EXPECT_LT(world.now() - stopped_at, 250ms);
}

TEST_P(placement, jobs_names_and_totals_survive_a_snapshot_and_a_restart) {
  tuning().journal = {.snapshot_after_entries = 10,
                      .retained_weight = 0,
                      .segment_size = 8 * limits::kib};
  tuning().registry.snapshot_part_weight = 500;
  found_with_workers(3, {.member_ttl = 30s});
  world.kill("n3");
  run_job("a", 3);
  ask("n1", delete_job_request{"gone", 7}).as<empty_result>();
  ask("n1", drain_request{"w3"}).as<member_load>();
  enrol("w1", "name", spawn_named("x")).as<registration>();
  world.run_for(1s);
  reply(handle("n1", "a"), "work");
  world.run_for(6s);
  auto before = live("a");
  for (auto count = 0; count < 200; ++count)
    put("n1", "/k", std::string(200, 'v'));
  ASSERT_THAT(machine("n1").disk.names(),
              ::testing::Not(::testing::Contains("log-000000000001")));
  auto check = [&] {
    world.run_for(2s);
    EXPECT_EQ(info("a").running, 3U);
    EXPECT_EQ(live("a"), before);
    EXPECT_EQ(ask("n3", delete_job_request{"gone", 7}).code(), errc::outdated);
    EXPECT_EQ(reply(world.node("n3").locator().named("name")), "x/0");
    auto metrics = ask("n3", metrics_request{}).as<metrics_result>();
    EXPECT_THAT(metrics.jobs.at(0).totals, ElementsAre(Pair("work", 1)));
  };
  restart("n3");
  world.run_for(1s);
  ask("n3", transfer_request{"n3"}).as<leadership>();
  check();
  for (const auto& name : voters)
    world.power_off(name);
  for (const auto& name : voters)
    restart(name);
  check();
  world.stop("w1");
  world.run_for(1s);
  EXPECT_THAT(hosts("a"), ElementsAre("w2", "w2", "w2"));
}

} // namespace althing::testing
