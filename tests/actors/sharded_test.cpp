#include "actors/entity_fixture.hpp"

namespace althing::testing {

namespace {

/// Rooms answer a text with their member's name.
class sharded_actors : public entity_test {
protected:
  struct life {
    std::string member;
    althing::fence fence;
    bool is_over = false;
  };

  class room : public caf::event_based_actor {
  public:
    room(caf::actor_config& config, sharded_actors* test, life* own)
      : event_based_actor(config), test_(*test), own_(*own) {
      set_exit_handler([this](caf::exit_msg&) {
        shim::delayed_send(this, caf::actor_cast<caf::actor>(this), 100ms,
                           detail::run_now{});
      });
    }

    caf::behavior make_behavior() override {
      return {[this](detail::run_now) { quit(); },
              [this](const std::string& text) {
                test_.heard.push_back(text);
                return own_.member;
              },
              [](const tally::Add& x) { return add_of(x.amount() + 1); }};
    }

    void on_exit() override {
      own_.is_over = true;
    }

  private:
    sharded_actors& test_;
    life& own_;
  };

  ~sharded_actors() override {
    for (const auto& name : engine::of(world).names())
      world.kill(name);
    world.run_for(1s);
  }

  caf::actor open_room(const sharded_context& at) {
    if (at.id == "broken")
      throw std::runtime_error{"no chairs"};
    auto& earlier = lives[at.id];
    EXPECT_TRUE(earlier.empty() || earlier.back().is_over);
    earlier.push_back({at.member, at.fence});
    return at.system.spawn<room>(this, &earlier.back());
  }

  void start_rooms(timespan idle_time) {
    voters = world.found(3, [this, idle_time](const node& member) {
      member.sharded("room", [this](const auto& at) { return open_room(at); },
                     {6, idle_time});
    });
    add_client("c");
    world.run_for(1s);
  }

  caf::expected<std::string> say(const std::string& via,
                                 const std::string& id) {
    return world.ask<std::string>(world.locator(via).sharded("room", id),
                                  std::string{"hello"});
  }

  /// Sends numbers to the lobby without waiting, and checks that all arrive in
  /// order.
  void talk(int count, timespan pause, const std::function<void(int)>& also) {
    heard.clear();
    std::vector<std::string> said;
    std::vector<answer_ptr> answers;
    for (auto number = 0; number < count; ++number) {
      also(number);
      answers.push_back(user.begin_as<std::string>(
        world.locator("c").sharded("room", "lobby"),
        caf::make_message(said.emplace_back(std::to_string(number)))));
      world.run_for(chance().between(0ms, pause));
    }
    for (const auto& each : answers)
      EXPECT_EQ(user.await(each).code(), std::nullopt);
    EXPECT_EQ(heard, said);
  }

  std::map<std::string, std::deque<life>> lives;
  std::vector<std::string> heard;
};

ALTHING_RUN_WITH_SEEDS(sharded_actors, 3);

TEST_P(sharded_actors, one_id_is_one_actor_from_every_node) {
  start_rooms(1h);
  auto member = say("c", "lobby").value();
  for (const auto& via : voters)
    EXPECT_EQ(say(via, "lobby").value(), member);
  EXPECT_THAT(lives["lobby"], SizeIs(1));
  EXPECT_EQ(
    world
      .ask<tally::Add>(world.locator("c").sharded("room", "lobby"), add_of(1))
      .value()
      .amount(),
    2);
}

TEST_P(sharded_actors, no_message_is_lost_when_one_stops_for_being_idle) {
  start_rooms(50ms);
  talk(100, 120ms, [](int) {});
  EXPECT_GT(lives["lobby"].size(), 5U);
}

TEST_P(sharded_actors, a_drain_hands_over_in_order_and_ends_the_fence) {
  start_rooms(1h);
  auto member = say("c", "lobby").value();
  auto fenced_put = [this](size_t attempt) {
    return call(
      put_request{.key = "/k", .fence = lives["lobby"].at(attempt).fence});
  };
  EXPECT_TRUE(fenced_put(0));
  talk(200, 4ms, [&](int number) {
    if (number == 20)
      user.begin(registry("n1"), drain_request{member});
  });
  EXPECT_NE(say("c", "lobby").value(), member);
  EXPECT_EQ(code_in(fenced_put(0)), errc::fenced);
  EXPECT_TRUE(fenced_put(1));
}

TEST_P(sharded_actors, a_successor_waits_until_the_member_has_expired) {
  start_rooms(1h);
  auto member = say("c", "lobby").value();
  auto other = member == "n1" ? "n2" : "n1";
  world.isolate(member);
  auto cut_at = world.now();
  world.run_for(2s);
  while (!say(other, "lobby") && world.now() < cut_at + 1min) {
  }
  EXPECT_THAT(lives["lobby"], SizeIs(2));
  EXPECT_GT(world.now() - cut_at, 3s);
}

TEST_P(sharded_actors, mistakes_get_their_errors) {
  start_rooms(1h);
  offer(world.node("n1"));
  EXPECT_THAT(text_in(say("c", "broken")), HasSubstr("no chairs"));
  EXPECT_EQ(code_in(say("c", "")), errc::invalid_argument);
  for (auto [type, code] : {std::pair{"nothing", errc::not_found},
                            {"tally", errc::invalid_argument}})
    EXPECT_EQ(code_in(world.ask<void>(world.locator("c").sharded(type, "a"),
                                      std::string{"hello"})),
              code);
  EXPECT_EQ(code_in(world.ask_entity("room", "a", add_of(1))),
            errc::invalid_argument);
  EXPECT_EQ(code_in(call(drop_entity_type_request{"room"})),
            errc::unsafe_change);
}

TEST_P(sharded_actors, a_node_that_ends_while_it_looks_for_a_type_is_freed) {
  start_rooms(1h);
  auto held = std::make_shared<int>();
  world.node("n1").singleton(
    "holder", [held](const instance_context&) { return caf::actor{}; });
  world.run_for(1s);
  world.isolate("n1");
  user.begin_as<std::string>(world.locator("n1").sharded("nothing", "a"),
                             caf::make_message(std::string{"hello"}));
  world.run_for(50ms);
  world.kill("n1");
  // Until then the test kit holds the dead node.
  ASSERT_FALSE(world.restart("n1"));
  world.run_for(10s);
  EXPECT_EQ(held.use_count(), 1);
}

ALTHING_ENTITY_SUITE(handles_of_clients);

TEST_P(handles_of_clients, they_carry_typed_messages_to_jobs_and_names) {
  auto doubler = [](uint64_t index) -> caf::behavior {
    return {[index](const tally::Add& x) -> caf::result<tally::Add> {
              if (x.amount() < 0)
                return refuse("negative");
              return add_of(2 * x.amount() + static_cast<int64_t>(index));
            },
            [](int32_t x, int32_t y) { return x * y; }};
  };
  node_options base;
  base.job_types["doubler"] = [doubler](const instance_context& at) {
    return at.system.spawn(doubler, at.index);
  };
  found(3, base);
  add_client("c");
  call(put_job_request{{.path = "j", .type = "doubler", .instances = 2}})
    .value();
  world.run_as("n2", [&] {
    user.begin(world.node("n2").names(),
               register_request{"seven", world.system().spawn(doubler, 7U)});
  });
  auto all = world.locator("c");
  auto doubled = [this](const caf::actor& to) {
    return world.ask<tally::Add>(to, add_of(10)).value().amount();
  };
  EXPECT_EQ(doubled(all.job("j", {.instance = 1})), 21);
  EXPECT_EQ(doubled(all.named("seven", {.waits = true})), 27);
  route by_key{.key = [](const caf::message&) { return "ada"; }};
  EXPECT_EQ(doubled(all.job("j", by_key)),
            doubled(world.locator("n1").job("j", by_key)));
  EXPECT_EQ(world.ask<int32_t>(all.job("j"), 6, 7).value(), 42);
  EXPECT_EQ(code_in(world.ask<void>(all.job("j"), add_of(-1))), errc::refused);
  EXPECT_EQ(code_in(world.ask<void>(all.job("none"), add_of(1))),
            errc::no_server_available);
  world.kill("c");
  EXPECT_EQ(code_in(world.ask<void>(all.job("j"), add_of(1))),
            errc::node_failed);
}

} // namespace

} // namespace althing::testing
