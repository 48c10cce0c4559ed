#include "actors/job_fixture.hpp"

namespace althing::testing {

namespace {

class metrics : public job_test {
protected:
  metrics_result collect(const std::string& node, metrics_request query = {}) {
    return ask(node, std::move(query)).as<metrics_result>();
  }

  /// Of the counters named "work", over all jobs.
  static double work_in(const metrics_result& result) {
    double sum = 0;
    for (const auto& job : result.jobs)
      if (auto found = job.totals.find("work"); found != job.totals.end())
        sum += found->second;
    return sum;
  }

  static std::vector<std::string> names_of(const std::vector<series>& all) {
    std::vector<std::string> names;
    names.reserve(all.size());
    for (const auto& each : all)
      names.push_back(each.name);
    return names;
  }

  void work(uint64_t index, int times) {
    for (auto count = 0; count < times; ++count)
      reply(handle(leader(), "a", {.instance = index}), "work");
  }
};

INSTANTIATE_TEST_SUITE_P(seed, metrics, ::testing::ValuesIn(seeds_to_run(3)),
                         ::testing::PrintToStringParamName());

} // namespace

TEST_P(metrics, any_node_gets_the_series_and_totals_of_each_job) {
  found_with_workers(2);
  add_client("c");
  auto id = run_job("a", 2).id;
  work(0, 2);
  work(1, 3);
  live()[0]->metrics.gauge("depth").set(1.5);
  live()[1]->metrics.gauge("depth").add(2);
  world.node("n2").metrics(id).counter("work", {{"kind", "extra"}}).add(10);
  for (const auto* node : {"n1", "n2", "n3", "w1", "c"}) {
    auto result = collect(node);
    EXPECT_THAT(result.missing, IsEmpty());
    ASSERT_THAT(result.jobs, SizeIs(1));
    EXPECT_EQ(result.jobs[0].job, id);
    EXPECT_THAT(result.jobs[0].totals,
                ElementsAre(Pair("depth", 3.5), Pair("work", 15)));
    ASSERT_THAT(result.jobs[0].series, SizeIs(5));
    for (const auto& each : result.jobs[0].series) {
      if (each.member == "n2")
        EXPECT_THAT(each.tags, ElementsAre(Pair("kind", "extra")));
      else
        EXPECT_EQ(each.attempt,
                  live().at(each.instance.value())->fence.token.value);
    }
  }
}

TEST_P(metrics, a_pull_selects_by_job_and_prefix_and_skips_jobless_series) {
  found_with_workers(1);
  for (const auto* name : {"io.read", "io.write", "cpu", "mem"})
    world.node("w1").metrics(job_id{7}).counter(name).add();
  world.node("w1").metrics(job_id{8}).counter("io.other").add();
  world.node("w1").metrics(job_id{}).counter("io.jobless").add();
  auto pulled = [this](std::vector<job_id> jobs,
                       std::vector<std::string> prefixes) {
    return names_of(
      ask(leader(), pull_request{"w1", std::move(jobs), std::move(prefixes)})
        .as<pull_result>()
        .series);
  };
  EXPECT_THAT(pulled({job_id{7}}, {"io.", "c"}),
              ElementsAre("cpu", "io.read", "io.write"));
  EXPECT_THAT(pulled({job_id{8}}, {}), ElementsAre("io.other"));
  EXPECT_THAT(pulled({}, {}), SizeIs(5));
  EXPECT_THAT(pulled({job_id{}}, {}), IsEmpty());
  // The same must hold once the counts are saved.
  world.run_for(6s);
  auto result = collect("n1", {{job_id{7}}, {"m"}});
  ASSERT_THAT(result.jobs, SizeIs(1));
  EXPECT_THAT(result.jobs[0].totals, ElementsAre(Pair("mem", 1)));
}

TEST_P(metrics, a_malformed_series_records_nothing_and_is_logged) {
  found(1);
  auto own = world.node("n1").metrics(job_id{7});
  EXPECT_TRUE(own.counter("a"));
  EXPECT_FALSE(own.gauge("a"));
  EXPECT_FALSE(own.counter("a/b"));
  own.counter("a/b").add();
  EXPECT_THAT(world.log(), HasSubstr("cannot record a"));
  EXPECT_THAT(collect("n1").jobs.at(0).totals, ElementsAre(Pair("a", 0)));
}

TEST_P(metrics, a_client_is_refused_as_not_a_member) {
  found_with_workers(1);
  add_client("c");
  EXPECT_EQ(ask("c", pull_request{.member = "w1", .direct = true}).code(),
            errc::not_a_member);
}

TEST_P(metrics, a_node_that_has_expired_is_not_a_member_before_anything_else) {
  found_with_workers(2);
  world.run_for(100ms);
  isolate_except("w1", "w2");
  world.run_for(7s);
  auto refused = ask("w1", pull_request{"w2"});
  EXPECT_EQ(ALTHING_REJECTION(refused, not_a_member).caller, "w1");
}

TEST_P(metrics, a_member_that_does_not_lead_is_told_who_does) {
  found_with_workers(2);
  for (const auto& caller : {followers()[0], std::string{"w2"}}) {
    auto refused
      = ALTHING_REJECTION(ask(caller, pull_request{"w1"}), caller_not_leader);
    EXPECT_EQ(refused.caller, caller);
    EXPECT_EQ(refused.leader.value().name, leader());
  }
}

TEST_P(metrics, a_deposed_leader_is_refused_and_told_of_its_successor) {
  found(3, {.member_ttl = 30s});
  auto old = leader();
  auto member = followers()[0];
  ask(old, pull_request{member}).as<pull_result>();
  world.pause(old);
  world.run_for(2s);
  auto successor = leader();
  // It wakes with the request at hand, and yet to hear of the election.
  auto pending = user.begin(registry(old), pull_request{member});
  auto all = user.begin(registry(old), metrics_request{});
  world.run_for(1ms);
  world.resume(old);
  auto refused = ALTHING_REJECTION(user.await(pending), caller_not_leader);
  EXPECT_EQ(refused.caller, old);
  EXPECT_EQ(refused.leader.value().name, successor);
  EXPECT_THAT(user.await(all).as<metrics_result>().missing, IsEmpty());
}

TEST_P(metrics, a_leader_that_has_lost_its_majority_returns_no_results) {
  found_with_workers(1);
  auto old = leader();
  isolate_except(old, "w1");
  auto one = user.begin(registry(old), pull_request{"w1"});
  auto all = user.begin(registry(old), metrics_request{.options = {2s}});
  EXPECT_TRUE(user.await(one).code());
  EXPECT_TRUE(user.await(all).code());
}

TEST_P(metrics, a_member_that_is_behind_catches_up_before_it_decides) {
  found(3, {.member_ttl = 30s});
  auto old = leader();
  auto next = followers()[0];
  auto behind = followers()[1];
  world.pause(behind);
  ask(old, transfer_request{next}).as<leadership>();
  add_worker("w", {.join = {simulation::address_of(next)}});
  auto pending = user.begin(registry(next), pull_request{behind});
  world.run_for(100ms);
  world.resume(behind);
  EXPECT_FALSE(user.await(pending).error) << describe(pending->error);
}

TEST_P(metrics, a_member_that_cannot_catch_up_does_not_decide) {
  found_with_workers(2, {.member_ttl = 30s});
  isolate_except("w1", "w3");
  add_worker("w3");
  // To w1, the caller is not a member yet.
  auto pending = user.begin(registry("w3"), pull_request{"w1"});
  world.run_for(1s);
  EXPECT_FALSE(pending->has_arrived);
  world.heal();
  EXPECT_EQ(user.await(pending).code(), errc::caller_not_leader);
}

TEST_P(metrics, members_answer_a_leader_that_heard_of_the_last_join_late) {
  found(3, {.member_ttl = 30s});
  auto first = leader();
  auto late = followers()[0];
  world.pause(late);
  add_worker("w", {.join = {simulation::address_of(first)}});
  // It learns of these together with the join, and the others do not.
  for (auto count = 0; count < 10; ++count)
    put(first, "/k", "v");
  world.resume(late);
  world.run_for(100ms);
  ask(first, transfer_request{late}).as<leadership>();
  EXPECT_THAT(collect(late).missing, IsEmpty());
}

TEST_P(metrics, a_frozen_worker_is_named_as_missing_by_the_deadline) {
  found_with_workers(3);
  run_job("a", 3);
  work(0, 2);
  world.run_for(6s);
  work(2, 1);
  world.pause("w1");
  world.pause("w2");
  auto began_at = world.now();
  auto result = collect(followers()[0], {.options = {1s}});
  EXPECT_LT(world.now() - began_at, 1s);
  EXPECT_THAT(result.missing, ElementsAre("w1", "w2"));
  EXPECT_EQ(work_in(result), 3);
}

TEST_P(metrics, an_instance_that_moves_never_has_its_work_counted_twice) {
  found_with_workers(3);
  run_job("a");
  work(0, 2);
  world.run_for(6s);
  work(0, 3);
  ask("n1", drain_request{"w1"}).as<member_load>();
  work(0, 4);
  world.run_for(1s);
  world.stop("w2");
  work(0, 1);
  for (auto count = 0; count < 30; ++count) {
    EXPECT_EQ(work_in(collect("n1")), 10);
    world.run_for(250ms);
  }
  work(0, 1);
  auto all = collect("n1").jobs.at(0).series;
  ASSERT_THAT(all, SizeIs(1));
  EXPECT_EQ(all[0].attempt, live()[0]->fence.token.value);
}

TEST_P(metrics, a_crash_loses_only_what_was_counted_since_the_last_save) {
  found_with_workers(2);
  run_job("a");
  work(0, 4);
  world.run_for(5100ms);
  live()[0]->metrics.counter("work").add();
  world.kill("w1");
  world.kill(leader());
  await_running("a", 1);
  work(0, 2);
  EXPECT_EQ(work_in(collect("w2")), 6);
}

TEST_P(metrics, a_crashed_instance_and_an_expired_member_keep_their_counts) {
  found_with_workers(1);
  run_job("a");
  work(0, 2);
  call(handle("n1", "a"), "crash");
  work(0, 3);
  world.isolate("w1");
  world.run_for(8s);
  world.heal();
  await_running("a", 1);
  EXPECT_EQ(work_in(collect("n1")), 5);
}

TEST_P(metrics, a_deleted_jobs_totals_stay_for_their_lifetime) {
  EXPECT_EQ(tuning().registry.totals_lifetime, 24h);
  tuning().registry.totals_lifetime = 20s;
  found_with_workers(1);
  run_job("a");
  work(0, 3);
  world.run_for(25s);
  work(0, 1);
  ask("n1", delete_job_request{"a"}).as<empty_result>();
  world.run_for(19s);
  EXPECT_EQ(work_in(collect("n1")), 4);
  world.run_for(8s);
  EXPECT_THAT(collect("n1").jobs, IsEmpty());
}

TEST_P(metrics, the_leader_keeps_five_minutes_of_rates) {
  done->pace = 500ms;
  found(1, hosting());
  run_job("a", 2);
  world.run_for(330s);
  auto rates = collect("n1").jobs.at(0).rates.at("work");
  EXPECT_THAT(rates, SizeIs(60));
  EXPECT_THAT(rates, Each(::testing::DoubleNear(4, 0.5)));
}

TEST_P(metrics, under_random_faults_nothing_overlaps_or_is_counted_twice) {
  done->pace = 200ms;
  auto options = hosting({.stop_grace = 1s});
  found_with_workers(3, options);
  auto nodes = voters;
  nodes.insert(nodes.end(), workers.begin(), workers.end());
  auto& random = chance();
  auto any = [&] { return nodes[random.below(nodes.size())]; };
  auto begin = [&](auto request) {
    auto node = any();
    return world.is_running(node) ? user.begin(registry(node), request)
                                  : std::make_shared<answer>();
  };
  auto revive = [&] {
    for (const auto& node : nodes)
      if (!world.is_running(node))
        restart(node);
  };
  run_job("one");
  run_job("many", 6);
  std::vector<answer_ptr> pulls;
  std::vector<answer_ptr> calls;
  size_t checked = 0;
  auto check_totals = [&] {
    std::erase_if(pulls, [&](const answer_ptr& x) {
      if (x->has_arrived && !x->error) {
        EXPECT_LE(work_in(x->as<metrics_result>()), done->work);
        ++checked;
      }
      return x->has_arrived;
    });
    return false;
  };
  for (auto step = 0; step < 60; ++step) {
    done->linger = random.one_in(2) ? 0ms : random.between(0ms, 2s);
    auto node = any();
    switch (world.is_running(node) ? random.below(12) : 0) {
      case 0:
      case 1:
        world.heal();
        revive();
        break;
      case 2:
        world.power_off(node);
        break;
      case 3:
        world.stop(node);
        break;
      case 4:
        world.isolate(node);
        break;
      case 5:
        world.cut(node, any());
        world.disconnect(any(), any());
        break;
      case 6:
        world.pause(node);
        world.run_until(check_totals, random.between(0ms, 400ms));
        world.resume(node);
        break;
      case 7:
        begin(drain_request{node, random.one_in(2)});
        break;
      case 8:
        begin(rebalance_request{});
        break;
      case 9:
        begin(delete_job_request{"many"});
        break;
      case 10:
        begin_call(handle(node, random.one_in(2) ? "one" : "many"), "crash");
        break;
      default:
        begin(put_job_request{{"many",
                               "worker",
                               random.below(9),
                               random.one_in(4),
                               {},
                               std::to_string(step)}});
    }
    for (auto part = 0; part < 4; ++part) {
      pulls.push_back(begin(metrics_request{}));
      calls.push_back(
        begin_call(handle(any(), random.one_in(2) ? "one" : "many"),
                   std::to_string(calls.size())));
      world.run_until(check_totals, random.between(0ms, 800ms));
    }
    ASSERT_THAT(done->overlaps, IsEmpty()) << "at step " << step;
  }
  done->linger = {};
  world.heal();
  world.run_for(5s);
  for (const auto& node : nodes)
    EXPECT_FALSE(world.failure_of(node)) << describe(world.failure_of(node));
  revive();
  world.run_for(15s);
  for (const auto& node : nodes)
    ask("n1", drain_request{node, true}).as<member_load>();
  run_job("many", 11);
  await_running("one", 1);
  ask("n1", rebalance_request{}).as<empty_result>();
  done->pace = {};
  world.run_for(12s);
  EXPECT_THAT(spread(), SizeIs(6));
  EXPECT_THAT(spread(), Each(Pair(::testing::_, 2)));
  for (const auto& node : nodes)
    reply(handle(node, "one"));
  for (size_t at = 0; at < calls.size(); ++at) {
    auto times = std::count(done->received.begin(), done->received.end(),
                            std::to_string(at));
    ASSERT_TRUE(calls[at]->has_arrived);
    if (calls[at]->code() == errc::timeout)
      EXPECT_LE(times, 1);
    else
      EXPECT_EQ(times, calls[at]->error ? 0 : 1) << describe(calls[at]->error);
  }
  auto last = collect("n1");
  EXPECT_THAT(last.missing, IsEmpty());
  EXPECT_LE(work_in(last), done->work);
  EXPECT_GT(work_in(last), done->work / 2);
  EXPECT_GT(checked, 0U);
}

} // namespace althing::testing
