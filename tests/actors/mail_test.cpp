#include "actors/job_fixture.hpp"

#include <caf/typed_event_based_actor.hpp>

namespace althing::testing {

namespace {

std::string whole_text(const caf::message& message) {
  return message.get_as<std::string>(0);
}

/// The numbers from 0, as texts.
std::vector<std::string> numbers(size_t count) {
  std::vector<std::string> all;
  for (size_t number = 0; number < count; ++number)
    all.push_back(std::to_string(number));
  return all;
}

/// For a request whose result is empty.
answer ask_all(simulation& world, agent& user, const caf::actor& to,
               const std::string& text) {
  auto pending = std::make_shared<answer>();
  auto ask = [=](caf::event_based_actor* self, const std::string& question) {
    shim::request(self, to, caf::infinite, question)
      .then([pending] { pending->has_arrived = true; },
            [pending](caf::error& x) {
              *pending = {true, {}, std::move(x)};
            });
  };
  world.system().spawn(ask, text);
  return user.await(pending);
}

} // namespace

ALTHING_JOB_SUITE(names);

TEST_P(names, a_name_that_is_taken_is_not_owner_even_on_the_same_member) {
  found_with_workers(2);
  auto first = spawn_named("x");
  EXPECT_EQ(enrol("w1", "a/b", first).as<registration>().member, "w1");
  for (const auto* node : {"w1", "w2"}) {
    for (auto group : {false, true}) {
      auto refused = enrol(node, "a/b", spawn_named("y"), group);
      EXPECT_THAT(ALTHING_REJECTION(refused, not_owner).message,
                  HasSubstr("an actor on w1"));
    }
  }
  EXPECT_EQ(enrol("w1", "a/b", first).code(), errc::not_owner);
  EXPECT_EQ(enrol("w1", "", first).code(), errc::invalid_argument);
  enrol("w2", "a", spawn_named("z")).as<registration>();
  EXPECT_EQ(reply(world.node("n1").locator().named("a/b")), "x/0");
  EXPECT_EQ(reply(world.node("n1").locator().named("a")), "z/0");
}

TEST_P(names, a_name_ends_with_its_actor_its_member_or_on_request) {
  found_with_workers(3);
  auto ending = spawn_named("x");
  auto staying = spawn_named("y");
  enrol("w1", "ends", ending).as<registration>();
  enrol("w1", "given up", staying).as<registration>();
  enrol("w1", "stays", staying).as<registration>();
  enrol("w2", "stopped", staying).as<registration>();
  enrol("w3", "killed", staying).as<registration>();
  caf::anon_send_exit(ending, caf::exit_reason::kill);
  user.ask(world.node("w1").names(), unregister_request{"given up", staying})
    .as<empty_result>();
  world.stop("w2");
  world.kill("w3");
  auto listed = [this] {
    std::vector<std::string> all;
    for (const auto& x : ask("n1", names_request{}).as<names_result>().names)
      all.push_back(x.name);
    return all;
  };
  world.run_for(100ms);
  EXPECT_THAT(listed(), ElementsAre("killed", "stays"));
  world.run_for(6s);
  EXPECT_THAT(listed(), ElementsAre("stays"));
  EXPECT_EQ(ask("w1", get_name_request{"ends"}).code(), errc::not_found);
}

TEST_P(names, an_actor_that_won_a_name_at_its_second_try_can_give_it_up) {
  found_with_workers(1);
  auto holder = spawn_named("x");
  auto actor = spawn_named("y");
  const auto& host = world.node("w1").names();
  enrol("w1", "a", holder).as<registration>();
  auto first = user.begin(host, register_request{"a", actor});
  user.begin(host, unregister_request{"a", holder});
  enrol("w1", "a", actor).as<registration>();
  EXPECT_EQ(first->code(), errc::not_owner);
  user.ask(host, unregister_request{"a", actor}).as<empty_result>();
  EXPECT_EQ(ask("n1", get_name_request{"a"}).code(), errc::not_found);
}

TEST_P(names, unregistering_ends_all_tries_that_are_under_way) {
  found_with_workers(1);
  auto actor = spawn_named("x");
  const auto& host = world.node("w1").names();
  auto first = user.begin(host, register_request{"a", actor});
  auto second = user.begin(host, register_request{"a", actor});
  user.ask(host, unregister_request{"a", actor}).as<empty_result>();
  EXPECT_EQ(first->code(), errc::outcome_unknown);
  EXPECT_EQ(second->code(), errc::outcome_unknown);
  EXPECT_EQ(ask("n1", get_name_request{"a"}).code(), errc::not_found);
}

TEST_P(names, a_name_returns_with_its_member_unless_it_was_taken) {
  found_with_workers(2);
  auto actor = spawn_named("x");
  enrol("w1", "kept", actor).as<registration>();
  enrol("w1", "taken", actor).as<registration>();
  world.isolate("w1");
  world.run_for(6s);
  enrol("w2", "taken", spawn_named("y")).as<registration>();
  world.heal();
  world.run_for(3s);
  EXPECT_THAT(done->attempts[0].received, ElementsAre("lost taken"));
  EXPECT_EQ(reply(world.node("n1").locator().named("kept")), "x/0");
  EXPECT_EQ(reply(world.node("w1").locator().named("taken")), "y/0");
}

TEST_P(names, a_registration_that_timed_out_leaves_no_name_behind) {
  found_with_workers(1);
  world.isolate("w1");
  auto late = user.ask(world.node("w1").names(),
                       register_request{"a", spawn_named("x"), false, 500ms});
  EXPECT_EQ(late.code(), errc::outcome_unknown);
  world.heal();
  world.run_for(2s);
  EXPECT_EQ(ask("n1", get_name_request{"a"}).code(), errc::not_found);
}

TEST_P(names, a_stopping_node_answers_registrations_and_calls_that_are_open) {
  found_with_workers(2);
  run_job("a", 2);
  auto sent = begin_call(handle("w1", "a", {.instance = 1}), "hold");
  auto held = begin_call(handle("w1", "none", {.waits = true}), "who");
  world.run_for(100ms);
  world.isolate("w1");
  auto open = user.begin(world.node("w1").names(),
                         register_request{"a", spawn_named("x"), false, 1h});
  world.run_for(1ms);
  world.stop("w1");
  ASSERT_TRUE(world.run_until([this] { return !world.is_running("w1"); }, 5s));
  EXPECT_EQ(sent->code(), errc::timeout);
  EXPECT_EQ(held->code(), errc::node_failed);
  EXPECT_EQ(open->code(), errc::outcome_unknown);
}

TEST_P(names, a_group_is_looked_up_picked_from_and_published_to) {
  found_with_workers(2);
  EXPECT_EQ(ask("n1", pick_actor_request{"g"}).code(),
            errc::no_server_available);
  std::set<uint64_t> ids;
  for (const auto* node : {"w1", "w1", "w2"})
    ids.insert(enrol(node, "g", spawn_named(node), true).as<registration>().id);
  EXPECT_EQ(enrol("w2", "g", spawn_named("z")).code(), errc::not_owner);
  EXPECT_THAT(ask("w2", get_name_request{"g"}).as<name_info>().actors,
              SizeIs(3));
  std::set<uint64_t> picked;
  for (auto count = 0; count < 60; ++count)
    picked.insert(ask("n2", pick_actor_request{"g"}).as<registration>().id);
  EXPECT_EQ(picked, ids);
  auto all = world.node("n1").locator().named("g", {.to_all = true});
  EXPECT_FALSE(ask_all(world, user, all, "news").error);
  for (size_t at = 0; at < 3; ++at)
    EXPECT_THAT(done->attempts[at].received, ElementsAre("news"));
  EXPECT_EQ(ask_all(world, user, all, "refuse").code(), errc::outdated);
  for (const auto& x : ask("n1", get_name_request{"g"}).as<name_info>().actors)
    EXPECT_EQ(reply(world.node("n1").locator().named("g", {.instance = x.id})),
              x.member + "/0");
}

TEST_P(names, a_subscriber_sees_a_name_now_and_after_each_change) {
  found_with_workers(1);
  auto sizes = std::make_shared<std::vector<size_t>>();
  auto observer = world.system().spawn(
    [sizes](caf::event_based_actor* self, const registry_actor& to) {
      shim::request(self, to, caf::infinite, observe_name_request{"g"})
        .then([](watch_started) {});
      return caf::behavior{
        [sizes](const name_info& x) { sizes->push_back(x.actors.size()); }};
    },
    registry("w1"));
  world.run_for(100ms);
  auto first = spawn_named("x");
  enrol("n1", "g", first, true).as<registration>();
  world.run_for(100ms);
  enrol("n2", "g", spawn_named("y"), true).as<registration>();
  world.run_for(100ms);
  caf::anon_send_exit(first, caf::exit_reason::kill);
  world.run_for(100ms);
  EXPECT_THAT(*sizes, ElementsAre(0, 1, 2, 1));
  caf::anon_send_exit(observer, caf::exit_reason::kill);
}

ALTHING_JOB_SUITE(handles);

TEST_P(handles, ordinary_types_and_protobuf_messages_cross_both_ways) {
  found_with_workers(1);
  run_job("a");
  Greeting hello;
  hello.set_text("hello");
  hello.add_numbers(7);
  for (const auto* node : {"n1", "w1"}) {
    auto through = [&](auto result, auto... values) {
      using type = decltype(result);
      auto pending
        = user.begin_as<type>(handle(node, "a"), caf::make_message(values...));
      return user.await(pending).template as<type>();
    };
    EXPECT_EQ(through(int32_t{}, int32_t{2}, int32_t{3}), 5);
    EXPECT_EQ(through(entry{}, entry{"/k", "v"}).value, "v");
    EXPECT_EQ(through(Greeting{}, hello).SerializeAsString(),
              hello.SerializeAsString());
  }
}

TEST_P(handles, a_typed_handle_takes_requests_and_plain_sends) {
  using talker = caf::typed_actor<shim::signature<std::string, std::string>>;
  found_with_workers(1);
  run_job("a");
  auto typed = world.node("n1").locator().job<talker>("a");
  auto seen = std::make_shared<std::vector<std::string>>();
  auto send = [=](caf::event_based_actor* self, const caf::actor& untyped) {
    shim::anon_send(typed, std::string{"anonymous"});
    // Its error must not terminate the sender.
    shim::send(self, untyped, std::string{"fail"});
    shim::send(self, untyped, std::string{"sent"});
    shim::request(self, typed, 1s, std::string{"asked"})
      .then([seen](const std::string& x) { seen->push_back("result " + x); });
    return caf::behavior{[seen](const std::string& x) { seen->push_back(x); }};
  };
  auto sender = world.system().spawn(send, caf::actor_cast<caf::actor>(typed));
  world.run_for(1s);
  EXPECT_THAT(done->received,
              ElementsAre("anonymous", "fail", "sent", "asked"));
  EXPECT_THAT(*seen, ElementsAre("w1/0", "result w1/0"));
  EXPECT_THAT(world.log(), HasSubstr("a send through a handle has failed"));
  caf::anon_send_exit(sender, caf::exit_reason::kill);
}

TEST_P(handles, errors_of_the_application_and_of_althing_come_back_typed) {
  found_with_workers(1);
  run_job("a");
  auto failed = call(handle("n1", "a"), "fail").error;
  EXPECT_EQ(failed, caf::sec::invalid_argument);
  EXPECT_EQ(failed.context().get_as<std::string>(0), "no way");
  EXPECT_EQ(
    ALTHING_REJECTION(call(handle("n1", "a"), "refuse"), outdated).stored, 7U);
  auto unexpected
    = user.begin_as<int32_t>(handle("n1", "a"), caf::make_message(1.5));
  EXPECT_EQ(user.await(unexpected).error, caf::sec::unexpected_message);
}

TEST_P(handles, a_message_that_cannot_cross_gets_a_clear_error) {
  found_with_workers(1);
  run_job("a");
  auto to = handle("n1", "a");
  auto reason = [&](const caf::message& message) {
    auto refused = user.await(user.begin_as<std::string>(to, message));
    return ALTHING_REJECTION(refused, invalid_argument).message;
  };
  EXPECT_THAT(reason(caf::make_message(opaque{})), HasSubstr("not registered"));
  EXPECT_THAT(reason(caf::make_message(to)), HasSubstr("an actor's handle"));
  EXPECT_THAT(reason(caf::make_message(std::string{"opaque"})),
              HasSubstr("the call has run, but not its reply"));
  EXPECT_EQ(call(to, std::string(limits::message_bytes + 1, 'x')).code(),
            errc::too_large);
  EXPECT_EQ(reply(to, std::string(limits::message_bytes, 'x')), "w1/0");
  EXPECT_EQ(call(handle("n1", "a/b"), "who").code(), errc::invalid_argument);
  EXPECT_EQ(
    call(handle("n1", "a", {.instance = 0, .to_all = true}), "who").code(),
    errc::invalid_argument);
}

TEST_P(handles, traffic_needs_neither_the_journal_nor_a_leader) {
  found_with_workers(2);
  run_job("a");
  auto to = handle("w2", "a");
  reply(to);
  for (const auto& voter : voters)
    world.kill(voter);
  for (auto count = 0; count < 20; ++count)
    EXPECT_EQ(reply(to), "w1/0");
}

TEST_P(handles, a_route_is_an_instance_a_turn_or_a_stable_hash) {
  found_with_workers(3);
  run_job("a", 3);
  EXPECT_EQ(reply(handle("n1", "a", {.instance = 2})), "w3/2");
  std::map<std::string, int> turns;
  for (auto count = 0; count < 30; ++count)
    ++turns[reply(handle("n1", "a"))];
  EXPECT_THAT(
    turns, ElementsAre(Pair("w1/0", 10), Pair("w2/1", 10), Pair("w3/2", 10)));
  std::map<std::string, std::string> owners;
  std::set<std::string> used;
  for (const auto& key : numbers(30)) {
    used.insert(owners[key]
                = reply(handle("n1", "a", {.key = whole_text}), key));
    EXPECT_EQ(ask("w2", call_job_request{.path = "a", .key = key})
                .as<call_job_result>()
                .reply,
              owners[key]);
  }
  EXPECT_THAT(used, SizeIs(3));
  world.stop("w1");
  world.run_for(1ms);
  for (const auto& [key, owner] : owners)
    EXPECT_EQ(reply(handle("n2", "a", {.key = whole_text}), key).back(),
              owner.back());
}

TEST_P(handles, an_actor_that_leaves_a_group_moves_only_its_own_keys) {
  found_with_workers(1);
  auto leaver = spawn_named("x");
  for (const auto& each : {leaver, spawn_named("y"), spawn_named("z")})
    enrol("w1", "g", each, true).as<registration>();
  auto owner_at = [this](const std::string& node, const std::string& key) {
    return reply(world.node(node).locator().named("g", {.key = whole_text}),
                 key);
  };
  std::map<std::string, std::string> owners;
  for (const auto& key : numbers(60))
    owners[key] = owner_at("n1", key);
  EXPECT_THAT(owners, ::testing::Contains(Pair(::testing::_, "x/0")));
  user.ask(world.node("w1").names(), unregister_request{"g", leaver})
    .as<empty_result>();
  for (const auto& [key, owner] : owners) {
    if (owner == "x/0")
      EXPECT_NE(owner_at("n2", key), owner);
    else
      EXPECT_EQ(owner_at("n2", key), owner);
  }
}

TEST_P(handles, turns_pass_over_an_instance_whose_member_is_dead) {
  found_with_workers(2);
  run_job("a", 2);
  world.kill("w1");
  auto killed_at = world.now();
  for (auto count = 0; count < 10; ++count)
    EXPECT_EQ(reply(handle("n1", "a")), "w2/1");
  EXPECT_LT(world.now() - killed_at, 1s);
}

TEST_P(handles, without_a_target_the_answer_is_no_server_available_at_once) {
  found_with_workers(1);
  run_job("a");
  submit({.path = "stopped", .stopped = true});
  submit({"pending", "unheard of"});
  auto reason = [this](const caf::actor& to) {
    auto began_at = world.now();
    auto refused = call(to, "who");
    EXPECT_LT(world.now() - began_at, 500ms);
    return ALTHING_REJECTION(refused, no_server_available).message;
  };
  EXPECT_THAT(reason(handle("w1", "unknown")), HasSubstr("there is no job"));
  EXPECT_THAT(reason(handle("w1", "stopped")), HasSubstr("is stopped"));
  EXPECT_THAT(reason(handle("w1", "pending")), HasSubstr("is pending"));
  EXPECT_THAT(reason(handle("w1", "a", {.instance = 1})),
              HasSubstr("no instance 1"));
  EXPECT_THAT(reason(world.node("w1").locator().named("nobody")),
              HasSubstr("no such actor"));
}

TEST_P(handles, a_name_is_reached_as_soon_as_it_is_registered) {
  found_with_workers(2);
  auto early
    = begin_call(world.node("w2").locator().named("a", {.waits = true}), "");
  world.run_for(2s);
  for (const auto& label : numbers(5)) {
    auto actor = spawn_named(label);
    enrol("w1", "a", actor).as<registration>();
    EXPECT_EQ(reply(world.node("w2").locator().named("a")), label + "/0");
    user.ask(world.node("w1").names(), unregister_request{"a", actor})
      .as<empty_result>();
  }
  EXPECT_EQ(early->as<std::string>(), "0/0");
}

TEST_P(handles, a_stream_keeps_its_order_and_loses_nothing_in_hand_overs) {
  found_with_workers(4);
  run_job("a");
  auto to = handle("n1", "a");
  auto texts = numbers(2'000);
  std::vector<answer_ptr> calls;
  for (const auto& text : texts) {
    if (text == "300")
      world.stop(hosts("a").at(0));
    if (text == "800")
      user.begin(registry("n2"), drain_request{hosts("a").at(0)});
    if (text == "1300")
      user.begin(registry("n2"),
                 put_job_request{{"a", "worker", 1, false, {}, "new"}});
    calls.push_back(begin_call(to, text));
    world.run_for(chance().between(0us, 600us));
  }
  for (const auto& each : calls)
    ASSERT_FALSE(user.await(each).error) << describe(each->error);
  EXPECT_EQ(done->received, texts);
  EXPECT_THAT(done->attempts, SizeIs(4));
}

TEST_P(handles, a_stream_to_a_name_loses_nothing_when_its_member_stops) {
  found(3);
  add_worker("w");
  auto texts = numbers(600);
  for (auto round = 0; round < 5; ++round) {
    auto old = "old" + std::to_string(round);
    add_worker(old);
    enrol(old, old, spawn_named(old)).as<registration>();
    auto to = world.node("w").locator().named(old);
    reply(to);
    done->received.clear();
    std::vector<answer_ptr> calls;
    for (const auto& text : texts) {
      if (text == "100")
        world.stop(old);
      calls.push_back(begin_call(to, text));
      world.run_for(chance().between(0us, 100us));
    }
    ASSERT_FALSE(world.is_running(old));
    enrol("n1", old, spawn_named("new")).as<registration>();
    for (const auto& each : calls)
      ASSERT_FALSE(user.await(each).error) << describe(each->error);
    EXPECT_EQ(done->received, texts);
  }
}

TEST_P(handles, each_of_several_instances_gets_a_stream_in_order_and_once) {
  found_with_workers(3);
  run_job("a", 3);
  auto texts = numbers(900);
  std::vector<answer_ptr> calls;
  for (const auto& text : texts) {
    if (text == "300")
      world.stop("w2");
    calls.push_back(begin_call(handle("n1", "a"), text));
    world.run_for(chance().between(0us, 400us));
  }
  for (const auto& each : calls)
    ASSERT_FALSE(user.await(each).error) << describe(each->error);
  auto by_number = [](const std::string& x, const std::string& y) {
    return std::stoi(x) < std::stoi(y);
  };
  for (const auto& each : done->attempts)
    EXPECT_TRUE(
      std::is_sorted(each.received.begin(), each.received.end(), by_number));
  std::sort(done->received.begin(), done->received.end(), by_number);
  EXPECT_EQ(done->received, texts);
}

TEST_P(handles, lost_connections_neither_repeat_nor_reorder_a_stream) {
  found_with_workers(2);
  run_job("a");
  std::vector<answer_ptr> calls;
  for (const auto& text : numbers(1'000)) {
    if (chance().one_in(100))
      world.disconnect("w1", "w2");
    calls.push_back(begin_call(handle("w2", "a"), text));
    world.run_for(chance().between(0us, 2ms));
  }
  std::set<size_t> arrived;
  for (const auto& text : done->received) {
    EXPECT_TRUE(arrived.empty() || *arrived.rbegin() < std::stoul(text));
    arrived.insert(std::stoul(text));
  }
  EXPECT_GT(arrived.size(), 500U);
  for (const auto& each : calls)
    EXPECT_EQ(user.await(each).code().value_or(errc::timeout), errc::timeout);
}

TEST_P(handles, a_handle_buffers_within_a_bound_until_a_successor_is_there) {
  found_with_workers(2);
  run_job("a");
  world.kill("w1");
  auto to = handle("n1", "a");
  std::vector<answer_ptr> calls(70);
  for (auto& each : calls)
    each = begin_call(to, std::string(limits::message_bytes, 'x'));
  for (size_t at = 0; at < calls.size(); ++at)
    EXPECT_EQ(user.await(calls[at]).code(),
              at < 63 ? std::nullopt : std::optional{errc::overloaded});
  EXPECT_EQ(reply(to), "w2/0");
}

TEST_P(handles, a_message_that_timed_out_in_the_buffer_is_never_delivered) {
  found_with_workers(2);
  run_job("a");
  world.kill("w1");
  EXPECT_EQ(call(handle("n1", "a", {.timeout = 1s}), "late").code(),
            errc::no_server_available);
  reply(handle("n1", "a"));
  EXPECT_THAT(done->received, ElementsAre("who"));
}

TEST_P(handles, messages_that_wait_end_within_10_ms_of_their_deadlines) {
  found_with_workers(1);
  auto handles = world.node("w1").locator();
  std::vector<answer_ptr> waiting;
  for (auto timeout = 100ms; timeout < 200ms; ++timeout)
    waiting.push_back(
      begin_call(handles.named("a", {.waits = true, .timeout = timeout}), ""));
  world.run_for(111ms);
  for (const auto& each : waiting) {
    ASSERT_TRUE(each->has_arrived);
    EXPECT_EQ(each->code(), errc::no_server_available);
    world.run_for(1ms);
  }
}

TEST_P(handles, a_message_that_comes_back_still_ends_by_its_own_deadline) {
  done->linger = 4s;
  found_with_workers(1);
  run_job("a");
  reply(handle("n1", "a"));
  submit({.path = "a", .config = "new"});
  world.run_for(100ms);
  // Both are on their way while the deadlines are gone through.
  world.cut("w1", "n1");
  begin_call(handle("n1", "a"), "patient");
  auto hasty = begin_call(handle("n1", "a", {.timeout = 500ms}), "hasty");
  begin_call(handle("n1", "a", {.timeout = 50ms}), "hastiest");
  world.run_for(200ms);
  world.heal();
  world.run_for(400ms);
  EXPECT_EQ(hasty->code(), errc::no_server_available);
}

TEST_P(handles, an_actor_that_does_not_answer_is_a_timeout) {
  found_with_workers(1);
  run_job("a");
  EXPECT_EQ(call(handle("n1", "a", {.timeout = 1s}), "hold").code(),
            errc::timeout);
  auto held = begin_call(handle("n1", "a"), "hold");
  world.run_for(100ms);
  ask("n1", stop_job_request{"a"}).as<job_version>();
  world.run_for(100ms);
  EXPECT_THAT(ALTHING_REJECTION(*held, timeout).message,
              HasSubstr("may have run"));
}

TEST_P(handles, a_client_calls_a_job_and_gets_its_reply_or_error) {
  found_with_workers(2);
  add_client("c");
  run_job("a", 2);
  EXPECT_EQ(
    ask("c", call_job_request{"a", "who", 1}).as<call_job_result>().reply,
    "w2/1");
  EXPECT_EQ(ask("c", call_job_request{"b"}).code(), errc::not_found);
  EXPECT_EQ(ask("c", call_job_request{"a", "refuse"}).code(), errc::outdated);
  EXPECT_THAT(describe(ask("c", call_job_request{"a", "fail"}).error),
              HasSubstr("no way"));
  EXPECT_THAT(describe(ask("c", call_job_request{"a", "add"}).error),
              HasSubstr("the call has run"));
}

TEST_P(handles, a_clients_call_runs_at_most_once_across_a_lost_connection) {
  found_with_workers(1);
  add_client("c");
  run_job("a");
  ask("c", call_job_request{"a", "who"}).as<call_job_result>();
  for (const auto& voter : voters)
    world.cut(voter, "c");
  auto pending = user.begin(registry("c"), call_job_request{"a", "work"});
  ASSERT_TRUE(world.run_until([this] { return done->work == 1; }, 1s));
  for (const auto& voter : voters)
    world.disconnect(voter, "c");
  world.heal();
  EXPECT_EQ(user.await(pending).code(), errc::timeout);
  world.run_for(6s);
  EXPECT_EQ(done->work, 1U);
  ask("c", call_job_request{"a", "work"}).as<call_job_result>();
}

} // namespace althing::testing
