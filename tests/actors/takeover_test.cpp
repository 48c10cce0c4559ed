// Jobs with early takeover, and what the log says of instances and members.

#include "actors/job_fixture.hpp"

namespace althing::testing {

namespace {

class early_takeover : public job_test {
protected:
  /// Overlaps are what these jobs give up.
  ~early_takeover() override {
    done->overlaps.clear();
  }

  /// Returns the host.
  std::string run_early() {
    submit({.path = "a", .early_takeover = true});
    await_running("a", 1);
    return done->attempts.back().member;
  }

  void await_attempts(size_t count, timespan limit) {
    ASSERT_TRUE(
      world.run_until([&] { return done->attempts.size() >= count; }, limit));
  }

  answer write_with(const attempt& of) {
    return ask(leader(), put_request{.key = "/k", .fence = of.fence});
  }
};

ALTHING_RUN_WITH_SEEDS(early_takeover, 3);

size_t lines_with(const std::string& log, const std::string& text) {
  size_t count = 0;
  for (auto at = log.find(text); at != std::string::npos;
       at = log.find(text, at + 1))
    ++count;
  return count;
}

} // namespace

TEST_P(early_takeover, a_killed_host_is_replaced_at_once_and_others_wait) {
  found_with_workers(1, {.member_ttl = 60s});
  run_job("plain");
  auto first = run_early();
  add_worker("w2", hosting());
  EXPECT_TRUE(info("a").spec.early_takeover);
  world.kill(first);
  await_attempts(3, 250ms);
  EXPECT_EQ(reply(handle("n1", "a")), "w2/0");
  world.run_for(10s);
  EXPECT_THAT(done->attempts, SizeIs(3));
}

TEST_P(early_takeover, the_leader_is_replaced_as_a_host_too) {
  found(3, hosting({.member_ttl = 60s}));
  auto first = run_early();
  ask(first, transfer_request{first}).as<leadership>();
  world.run_for(1s);
  world.kill(first);
  await_attempts(2, 250ms);
}

TEST_P(early_takeover, a_paused_host_is_fenced_and_stops_when_it_wakes) {
  found_with_workers(2, {.member_ttl = 60s});
  auto first = run_early();
  world.pause(first);
  await_attempts(2, 1500ms);
  EXPECT_EQ(write_with(done->attempts[0]).code(), errc::fenced);
  EXPECT_FALSE(write_with(done->attempts[1]).error);
  world.resume(first);
  world.run_for(1s);
  EXPECT_THAT(live(), SizeIs(1));
}

TEST_P(early_takeover, a_host_that_missed_its_own_eviction_starts_anew) {
  found_with_workers(2, {.member_ttl = 60s});
  auto first = run_early();
  world.pause(first);
  await_attempts(2, 1500ms);
  world.stop(done->attempts[1].member);
  world.run_for(1s);
  world.resume(first);
  await_attempts(3, 5s);
  EXPECT_EQ(reply(handle("n1", "a")), first + "/0");
  EXPECT_FALSE(write_with(done->attempts[2]).error);
}

TEST_P(early_takeover, the_only_host_keeps_its_instance_through_a_pause) {
  found_with_workers(1, {.member_ttl = 60s});
  run_early();
  world.pause("w1");
  auto before = current_revision("n1");
  world.run_for(5s);
  EXPECT_EQ(current_revision("n1"), before);
  world.resume("w1");
  EXPECT_EQ(reply(handle("n1", "a")), "w1/0");
  EXPECT_THAT(done->attempts, SizeIs(1));
}

TEST_P(early_takeover, it_needs_level_1_and_a_number_of_instances) {
  tuning().max_level = cluster_level{};
  found(1);
  world.kill("n1");
  tuning().max_level = detail::newest_level;
  restart("n1");
  job_spec spec{.path = "a", .type = "worker", .early_takeover = true};
  EXPECT_EQ(ask("n1", put_job_request{spec}).code(), errc::upgrade_needed);
  world.node("n1")
    .singleton("one", worker_factory(), {.early_takeover = true})
    .value();
  world.run_for(2s);
  ask("n1", upgrade_request{}).as<upgrade_result>();
  await_attempts(1, 2s);
  spec.every_member = true;
  EXPECT_EQ(ask("n1", put_job_request{spec}).code(), errc::invalid_argument);
}

ALTHING_JOB_SUITE(operator_logs);

TEST_P(operator_logs, every_member_tells_leaving_from_expiring) {
  found_with_workers(3);
  ask("n1", drain_request{"w2"}).as<member_load>();
  world.stop("w1");
  world.kill("w2");
  world.run_for(7s);
  // Three voters and a worker.
  EXPECT_EQ(lines_with(world.log(), "w2 expired"), 4U);
  EXPECT_GE(lines_with(world.log(), "w1 left"), 4U);
  EXPECT_EQ(lines_with(world.log(), "w2 left"), 0U);
  EXPECT_EQ(lines_with(world.log(), "w1 expired"), 0U);
}

TEST_P(operator_logs, many_moves_give_a_few_lines_and_their_count) {
  found_with_workers(1);
  run_job("a", 500);
  add_worker("w2", hosting());
  world.run_for(11s);
  ask("n1", drain_request{"w1"}).as<member_load>();
  world.run_for(11s);
  const auto& log = world.log();
  EXPECT_EQ(lines_with(log, "of default/default/a from w1 to w2"), 20U);
  EXPECT_EQ(lines_with(log, "a has started"), 40U);
  EXPECT_EQ(lines_with(log, "a has stopped"), 20U);
  EXPECT_EQ(lines_with(log, "480 more instances have started or stopped"), 3U);
  EXPECT_EQ(lines_with(log, "480 more instances are being placed"), 2U);
}

} // namespace althing::testing
