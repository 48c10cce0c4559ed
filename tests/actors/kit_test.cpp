#include "actors/fixture.hpp"

namespace althing::testing {

namespace {

struct ticks {
  size_t starts = 0;
  size_t count = 0;
};

/// Counts each 100 ms, in a child of the actor that the program spawns.
simulation::program ticking(simulation& world,
                            const std::shared_ptr<ticks>& seen) {
  auto child
    = [seen](caf::event_based_actor* self, timespan period) -> caf::behavior {
    auto wait = [self, period] {
      shim::delayed_send(self, caf::actor_cast<caf::actor>(self), period, 1);
    };
    wait();
    return {[seen, wait](int) {
      ++seen->count;
      wait();
    }};
  };
  return [&world, seen, child](const node&) {
    ++seen->starts;
    world.system().spawn(
      [child](caf::event_based_actor* self, timespan period) {
        self->spawn(child, period);
      },
      timespan{100ms});
  };
}

} // namespace

ALTHING_CLUSTER_SUITE(kit);

TEST_P(kit, a_programs_actors_pause_and_die_with_their_process) {
  auto seen = std::make_shared<ticks>();
  auto ticks_in_a_second = [&] {
    auto before = seen->count;
    world.run_for(1s);
    return seen->count - before;
  };
  world.found(1, ticking(world, seen));
  EXPECT_EQ(ticks_in_a_second(), 10U);
  world.pause("n1");
  EXPECT_EQ(ticks_in_a_second(), 0U);
  // One tick is waiting in the mailbox by now.
  world.kill("n1");
  EXPECT_EQ(ticks_in_a_second(), 0U);
  EXPECT_EQ(seen->count, 10U);
  ASSERT_FALSE(world.restart("n1"));
  EXPECT_EQ(ticks_in_a_second(), 10U);
  EXPECT_EQ(seen->starts, 2U);
}

TEST_P(kit, a_call_yields_the_result_or_the_typed_error) {
  world.found(3);
  world.add_worker("w");
  auto written = world.call("w", put_request{"/a", "1"});
  ASSERT_TRUE(written);
  EXPECT_EQ(world.call("n2", get_request{"/a"}).value().revision,
            written->revision);
  EXPECT_EQ(code_of(world.call("n2", get_request{"/b"}).error()),
            errc::not_found);
  EXPECT_EQ(world.ask<int>(world.registry("w"), get_request{"/a"}).error(),
            caf::make_error(caf::sec::unexpected_response));
  world.pause("w");
  EXPECT_EQ(code_of(world.call("w", get_request{"/a"}).error()), errc::timeout);
}

TEST_P(kit, only_the_majority_of_a_partition_serves) {
  world.found(5);
  world.partition({"n1", "n2"});
  EXPECT_TRUE(world.call("n3", put_request{"/a", "1"}));
  EXPECT_FALSE(world.call("n1", get_request{"/a"}));
  EXPECT_GE(world.await_leader(), "n3");
  world.heal();
  EXPECT_TRUE(world.call("n1", get_request{"/a"}));
}

TEST_P(kit, a_kill_is_noticed_at_once_and_a_power_loss_only_by_its_silence) {
  found(5);
  auto failover = [this](void (simulation::*crash)(const std::string&)) {
    auto survivor = followers().back();
    auto began = world.now();
    (world.*crash)(leader());
    put(survivor, "/a", "1");
    return world.now() - began;
  };
  EXPECT_LT(failover(&simulation::kill), 100ms);
  EXPECT_GT(failover(&simulation::power_off), 200ms);
}

TEST_P(kit, the_network_and_the_disks_take_as_long_as_they_are_told_to) {
  found(1);
  add_worker("w");
  auto write = [this] {
    auto began = world.now();
    put("w", "/a", "1");
    return world.now() - began;
  };
  EXPECT_LT(write(), 20ms);
  world.set_network({40ms, 40ms});
  EXPECT_GE(write(), 80ms);
  world.set_network({});
  world.set_disk("n1", {60ms, 60ms});
  EXPECT_GE(write(), 60ms);
  world.set_disk("n1", {});
  world.set_network({.loss = 0.1});
  timespan slowest{};
  for (auto count = 0; count < 100; ++count)
    slowest = std::max(slowest, write());
  EXPECT_GE(slowest, 200ms);
}

TEST_P(kit, a_fast_clock_at_the_leader_ends_a_session_sooner) {
  found(1);
  world.set_clock_rate("n1", 1.2);
  put_ephemeral("n1", "/e", open_session("n1", 10s));
  world.run_for(8s);
  EXPECT_TRUE(get("n1", "/e"));
  world.run_for(1s);
  EXPECT_FALSE(get("n1", "/e"));
}

TEST_P(kit, misuse_is_an_exception) {
  EXPECT_THROW(world.add_worker("w"), std::invalid_argument);
  world.found(1);
  for (auto fault :
       {&simulation::kill, &simulation::power_off, &simulation::stop,
        &simulation::pause, &simulation::isolate, &simulation::wipe_disk})
    EXPECT_THROW((world.*fault)("typo"), std::invalid_argument);
  EXPECT_THROW(world.restart("n1"), std::invalid_argument);
  EXPECT_THROW(world.wipe_disk("n1"), std::invalid_argument);
  EXPECT_THROW(world.set_network({.loss = 1}), std::invalid_argument);
  EXPECT_THROW(world.set_disk("n1", {2s, 1s}), std::invalid_argument);
  EXPECT_THROW(world.set_clock_rate("n1", 0), std::invalid_argument);
  EXPECT_TRUE(world.call("n1", put_request{"/a", "1"}));
}

} // namespace althing::testing
