#include "actors/entity_fixture.hpp"

namespace althing::testing {

namespace {

ALTHING_ENTITY_SUITE(entity_messages);

TEST_P(entity_messages, they_arrive_once_and_in_order_through_a_kill) {
  std::vector<std::string> expected;
  expected.reserve(1'000);
  for (auto number = 0; number < 1'000; ++number)
    expected.push_back(std::to_string(number));
  on_act = [&](tallied& self, const tally::Act& x) {
    for (const auto& text : expected)
      self.send("tally", x.what(), note_of(text));
    return caf::error{};
  };
  start();
  auto receiver = id_at("n2");
  ASSERT_TRUE(act(id_at("n3"), receiver));
  world.run_for(chance().between(0ms, 10ms));
  world.kill(world.random(2) == 0 ? "n2" : "n3");
  world.run_for(3s);
  EXPECT_EQ(log(receiver), expected);
  EXPECT_EQ(type().unsent, 0U);
}

TEST_P(entity_messages, the_sender_is_told_of_a_refusal) {
  on_act = [](tallied& self, const tally::Act& x) {
    if (x.what() != "send")
      return refuse("full", "no room");
    self.send("tally", "bob", act_of("parcel"));
    return caf::error{};
  };
  start();
  ASSERT_TRUE(act("ada", "send"));
  world.run_for(1s);
  EXPECT_THAT(log("ada"), ElementsAre("bob refused parcel: full, no room"));
  EXPECT_THAT(parked(), IsEmpty());
}

TEST_P(entity_messages,
       what_cannot_take_effect_is_parked_and_holds_up_nothing) {
  auto throws = true;
  on_act = [&throws](tallied& self, const tally::Act& x) {
    if (x.what() == "send") {
      self.send("tally", "bob", act_of("poison"));
      self.send("tally", "bob", tally::State{});
      self.send("nothing", "bob", add_of(1));
      self.send("tally", "bob", note_of("after"));
    } else if (throws) {
      throw std::runtime_error{"out of ink"};
    }
    self.state().add_log(x.what());
    return caf::error{};
  };
  start();
  ASSERT_TRUE(act("ada", "send"));
  world.run_for(1s);
  EXPECT_THAT(log("bob"), ElementsAre("after"));
  world.kill(owner_of("bob"));
  world.run_for(15s);
  std::map<std::string, parked_message> by_message;
  for (const auto& each : parked())
    by_message[each.message] = each;
  ASSERT_THAT(by_message, SizeIs(3));
  const auto& poison = by_message["tally.Act"];
  EXPECT_EQ(poison.from, "tally/ada");
  EXPECT_EQ(poison.to, "tally/bob");
  EXPECT_THAT(poison.body.json, HasSubstr("poison"));
  EXPECT_THAT(poison.reason, HasSubstr("out of ink"));
  EXPECT_THAT(by_message["tally.State"].reason, HasSubstr("has no handler"));
  EXPECT_THAT(by_message["tally.Add"].reason, HasSubstr("no entity type"));

  throws = false;
  EXPECT_TRUE(call(unpark_request{"tally", poison.id}));
  EXPECT_EQ(code_in(call(unpark_request{"tally", poison.id})), errc::not_found);
  EXPECT_TRUE(call(unpark_request{"tally", by_message["tally.Add"].id, true}));
  world.run_for(1s);
  EXPECT_THAT(log("bob"), ElementsAre("after", "poison"));
  EXPECT_EQ(type().parked, 1U);
  EXPECT_EQ(type().unsent, 0U);
}

TEST_P(entity_messages, they_wait_for_a_type_without_hosts_and_then_push_back) {
  options.shards = 1;
  on_act = [](tallied& self, const tally::Act&) {
    self.send("sink", "s", act_of("", 500'000));
    return caf::error{};
  };
  start(1);
  auto sink = [](const node& member) {
    member.entities<tally::State>("sink", [](tallied& self, const tally::Act&) {
      self.state().set_sum(self.state().sum() + 1);
    });
  };
  add_host("w", sink);
  world.run_for(1s);
  world.kill("w");
  uint64_t accepted = 0;
  while (accepted < 100 && act("ada"))
    ++accepted;
  EXPECT_EQ(code_in(act("ada")), errc::overloaded);
  EXPECT_TRUE(add("ada", 1));
  world.run_for(30s);
  EXPECT_EQ(type().unsent, accepted);
  ASSERT_FALSE(world.restart("w"));
  world.run_for(3s);
  EXPECT_THAT(call(get_entity_request{"sink", "s"}).value().data.state.json,
              HasSubstr('"' + std::to_string(accepted) + '"'));
  EXPECT_TRUE(act("ada"));
}

TEST_P(entity_messages,
       a_request_comes_again_with_its_id_until_it_is_answered) {
  std::string asked;
  on_act = [&asked](tallied& self, const tally::Act& x) {
    if (x.what() == "answer")
      self.state().add_log(self.answered().value);
    else
      asked = self.ask_job("mailer", act_of(x.what())).value;
    return caf::error{};
  };
  start();
  auto ids = std::make_shared<std::vector<std::string>>();
  auto mailer = [ids](caf::event_based_actor* self,
                      const instance_context&) -> caf::behavior {
    return {[ids, self](const request_id& id,
                        const tally::Act& x) -> caf::result<tally::Act> {
      if (x.what() == "spam")
        return refuse("spam", "not sent");
      ids->push_back(id.value);
      if (ids->size() > 1)
        return act_of("answer");
      self->quit();
      return caf::make_error(caf::sec::request_receiver_down);
    }};
  };
  // The job does not exist yet.
  ASSERT_TRUE(act("ada", "letter"));
  world.run_for(2s);
  world.add_worker("w", [mailer](const node& member) {
    member.singleton(
      "mailer", [mailer](auto& at) { return at.system.spawn(mailer, at); });
  });
  world.run_for(20s);
  EXPECT_THAT(*ids, ElementsAre(asked, asked));
  EXPECT_THAT(log("ada"), ElementsAre(asked));
  ASSERT_TRUE(act("bob", "spam"));
  world.run_for(1s);
  EXPECT_THAT(
    log("bob"),
    ElementsAre("default/default/mailer refused spam: spam, not sent"));
  EXPECT_EQ(type().unsent, 0U);
}

ALTHING_ENTITY_SUITE(entity_timers);

TEST_P(entity_timers,
       one_fires_once_and_not_early_though_nothing_is_in_memory) {
  on_act = [](tallied& self, const tally::Act&) {
    self.set_timer("kept", 1h, note_of("replaced"));
    self.set_timer("kept", 10s, note_of("kept"));
    self.set_timer("cancelled", 5s, note_of("cancelled"));
    self.cancel_timer("cancelled");
    return caf::error{};
  };
  start(3, {.entity_cache_bytes = 0});
  ASSERT_TRUE(act("ada"));
  auto set_at = world.now();
  for (const auto& name : voters)
    world.kill(name);
  for (const auto& name : voters)
    ASSERT_FALSE(world.restart(name));
  world.run_for(set_at + 9'900ms - world.now());
  EXPECT_EQ(type().timers, 1U);
  EXPECT_EQ(total(&detail::entity_stats::active), 0U);
  world.run_for(200ms);
  EXPECT_EQ(type().timers, 0U);
  world.skip(2h);
  EXPECT_THAT(log("ada"), ElementsAre("kept"));
}

TEST_P(entity_timers,
       an_overdue_periodic_one_fires_once_and_counts_what_it_missed) {
  on_act = [](tallied& self, const tally::Act& x) {
    if (x.what() == "start")
      self.set_periodic_timer("hourly", 1h, act_of("tick"));
    else
      self.state().add_log(self.timer() + ' '
                           + std::to_string(self.missed_periods()));
    return caf::error{};
  };
  start();
  ASSERT_TRUE(act("ada", "start"));
  for (auto span : {60min, 210min, 20min, 10min})
    world.skip(span);
  EXPECT_THAT(log("ada"), ElementsAre("hourly 0", "hourly 2", "hourly 0"));
}

TEST_P(entity_timers, one_that_keeps_throwing_is_parked_once) {
  on_act = [](tallied& self, const tally::Act& x) {
    if (x.what() != "start")
      throw std::runtime_error{"out of ink"};
    self.set_periodic_timer("often", 100ms, act_of("tick"));
    return caf::error{};
  };
  start();
  ASSERT_TRUE(act("ada", "start"));
  world.run_for(2s);
  ASSERT_THAT(parked(), SizeIs(1));
  EXPECT_EQ(parked()[0].from, "");
  EXPECT_EQ(type().timers, 1U);
}

TEST_P(entity_timers, a_periodic_one_counts_toward_the_size_of_its_turn) {
  on_act = [](tallied& self, const tally::Act& x) {
    if (x.what() == "start")
      self.set_periodic_timer("large", 1s, act_of("tick", 1'000'000));
    else if (x.what() == "tick")
      for (const auto* to : {"bob", "eve"})
        self.send("tally", to, act_of("", 1'000'000));
    return caf::error{};
  };
  start(1);
  ASSERT_TRUE(act("ada", "start"));
  world.run_for(1500ms);
  EXPECT_EQ(text_in(add("ada", 1)), "success");
  ASSERT_THAT(parked(), SizeIs(1));
}

TEST_P(entity_timers, a_parked_one_keeps_its_name_for_the_retry) {
  auto is_mended = false;
  on_act = [&is_mended](tallied& self, const tally::Act& x) {
    if (x.what() == "start")
      self.set_timer("rent", 1s, act_of("due"));
    else if (!is_mended)
      throw std::runtime_error{"out of ink"};
    else
      self.state().add_log(self.timer());
    return caf::error{};
  };
  start(1);
  ASSERT_TRUE(act("ada", "start"));
  world.run_for(2s);
  is_mended = true;
  ASSERT_TRUE(call(unpark_request{"tally", parked().at(0).id}));
  world.run_for(1s);
  EXPECT_THAT(log("ada"), ElementsAre("rent"));
}

TEST_P(entity_timers, what_they_park_stops_growing_at_the_reserve) {
  options.shards = 1;
  on_act = [](tallied& self, const tally::Act& x) -> caf::error {
    if (x.what() == "refuse")
      return refuse("no");
    if (x.what() == "start")
      self.set_periodic_timer("often", 500ms, act_of("tick"));
    else
      self.send("mistyped", "bob", act_of("", 1'000'000));
    return {};
  };
  // Only the journal has a reserve, which is then 64 MiB.
  stores.clear();
  start(1, {.entity_quota_bytes = limits::mib});
  ASSERT_TRUE(act("ada", "start"));
  world.run_for(70s);
  auto before = type().parked;
  world.run_for(20s);
  EXPECT_EQ(type().parked, before);
  EXPECT_EQ(code_in(act("bob", "start")), errc::overloaded);
  EXPECT_EQ(code_in(world.ask_entity("tally", "bob", act_of("refuse"),
                                     {.idempotency_key = "k"})),
            errc::overloaded);
  EXPECT_TRUE(add("bob", 1));
}

TEST_P(entity_timers, more_than_one_scan_brings_all_fire) {
  options.shards = 1;
  on_act = [](tallied& self, const tally::Act&) {
    for (auto number = 0; number < 3'000; ++number)
      self.set_timer(std::to_string(number), 1s, add_of(1));
    return caf::error{};
  };
  start(1);
  ASSERT_TRUE(act("ada"));
  world.run_for(2s);
  EXPECT_EQ(state("ada").sum(), 3'000);
  EXPECT_EQ(total(&detail::entity_stats::overdue_timers), 0U);
}

} // namespace

} // namespace althing::testing
