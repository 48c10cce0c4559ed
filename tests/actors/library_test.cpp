#include "althing/shim/system.hpp"

#include "actors/real_system.hpp"

#include <fstream>
#include <thread>

namespace althing {

namespace {

using ::testing::HasSubstr;

class library : public real_system {};

TEST_F(library, several_nodes_share_one_actor_system_and_its_logger) {
  auto voter = node::start(system, options_for("voter"));
  ASSERT_TRUE(voter) << describe(voter.error());
  auto options = options_for("worker");
  options.join = {voter->address().address};
  auto worker = node::start(system, options);
  ASSERT_TRUE(worker);
  ASSERT_TRUE(ask<member>(worker->membership(), joined_request{30s}));
  ASSERT_TRUE(ask<put_result>(worker->registry(), put_request{"/a", "1"}));
  EXPECT_EQ(ask<entry>(voter->registry(), get_request{"/a"})->value, "1");
  EXPECT_TRUE(ask<leadership>(voter->leader(), confirm_leader_request{}));
  worker->stop();
  voter->stop();
  EXPECT_THAT(log.str(), HasSubstr("[worker] [info] voter leads"));
}

TEST_F(library, a_stopped_node_frees_its_port_its_directory_and_its_actors) {
  auto options = options_for("n");
  auto actors_before = system.registry().running();
  // Each actor of a node holds its logger, and so this sink.
  const auto& sink = logger->sinks().front();
  auto holders_before = sink.use_count();
  for (size_t round = 0; round < 20; ++round) {
    auto started = node::start(system, options);
    ASSERT_TRUE(started) << describe(started.error());
    options.listen = started->address().address;
    auto key = "/" + std::to_string(round);
    ASSERT_TRUE(ask<put_result>(started->registry(), put_request{key}));
    EXPECT_EQ(
      ask<list_result>(started->registry(), list_request{"/"})->entries.size(),
      round + 1U);
  }
  system.registry().await_running_count_equal(actors_before);
  // An actor is freed just after it has ended.
  for (auto limit = std::chrono::steady_clock::now() + 30s;
       sink.use_count() > holders_before
       && std::chrono::steady_clock::now() < limit;)
    std::this_thread::sleep_for(10ms);
  EXPECT_EQ(sink.use_count(), holders_before);
}

TEST_F(library, what_a_stopped_node_held_may_use_the_clock_as_it_goes) {
  caf::scoped_actor sleeper{system};
  auto is_freed = std::make_shared<std::promise<void>>();
  auto options = options_for("n");
  options.logger = {new spdlog::logger{"held"},
                    [to = caf::actor{sleeper}, is_freed](spdlog::logger* x) {
                      delete x;
                      // More than the clock's queue takes.
                      for (auto count = 0; count < 500; ++count)
                        shim::delayed_anon_send(to, 1ms, count);
                      is_freed->set_value();
                    }};
  {
    auto started = node::start(system, std::move(options));
    ASSERT_TRUE(ask<put_result>(started->registry(), put_request{"/a"}));
  }
  EXPECT_EQ(is_freed->get_future().wait_for(60s), std::future_status::ready);
}

TEST_F(library, watches_that_have_ended_leave_no_monitors_behind) {
  auto started = node::start(system, options_for("n"));
  auto registry = started->registry();
  // Each monitor holds a weak reference to the actor that has set it.
  const auto& references
    = caf::actor_cast<caf::actor_control_block*>(registry)->weak_refs;
  caf::scoped_actor self{system};
  auto before = references.load();
  for (auto round = 0; round < 200; ++round) {
    auto watch = ask<watch_started>(self, registry, watch_request{"/a"});
    ASSERT_TRUE(
      ask<empty_result>(self, registry, cancel_watch_request{watch->id}));
  }
  EXPECT_LT(references.load(), before + 20);
}

TEST_F(library, a_request_to_a_stopped_node_fails_and_does_not_hang) {
  auto started = node::start(system, options_for("n"));
  started->stop();
  started->stop();
  EXPECT_EQ(ask<entry>(started->registry(), get_request{"/a"}).error(),
            caf::sec::request_receiver_down);
}

TEST_F(library, what_prevents_a_start_is_returned_as_an_error) {
  auto first = node::start(system, options_for("n"));
  auto reason = [this](const node_options& options) {
    auto refused = node::start(system, options);
    return refused ? "started" : describe(refused.error());
  };
  EXPECT_THAT(reason(options_for("n")), HasSubstr("is locked"));
  auto same_port = options_for("m");
  same_port.listen = first->address().address;
  EXPECT_THAT(reason(same_port), HasSubstr("node_failed: cannot listen on"));
  auto nameless = node::start(system, options_for(""));
  EXPECT_EQ(
    details_of<invalid_argument_details>(nameless.error()).value().field,
    "name");
}

TEST_F(library, a_program_without_the_etcd_component_says_so_and_has_no_grpc) {
  auto refused = node::start(system, {.name = "n",
                                      .listen = "127.0.0.1:0",
                                      .journal = journal_kind::etcd,
                                      .etcd = {.endpoints = {"127.0.0.1:1"}}});
  EXPECT_THAT(describe(refused.error()), HasSubstr("link althing::etcd"));
  std::stringstream maps;
  maps << std::ifstream{"/proc/self/maps"}.rdbuf();
  EXPECT_THAT(maps.str(), HasSubstr("libprotobuf"));
  EXPECT_THAT(maps.str(), ::testing::Not(HasSubstr("libgrpc")));
}

TEST_F(library, an_error_keeps_its_atom_and_details_through_serialization) {
  auto sent = caf::make_message(caf::make_error(
    errc::not_leader, not_leader_atom_v,
    not_leader_details{"no", node_address{"n1", "a:1", "a:2"}, epoch{7}}));
  std::string bytes;
  ASSERT_FALSE(shim::serialize(system, sent, bytes));
  caf::message arrived;
  ASSERT_FALSE(shim::deserialize(system, bytes, arrived));
  const auto& received = arrived.get_as<caf::error>(0);
  EXPECT_TRUE(match(received, [](not_leader_atom, const not_leader_details& x) {
    EXPECT_EQ(x.leader.value().http, "a:2");
    EXPECT_EQ(x.epoch, epoch{7});
  }));
  EXPECT_FALSE(match(received, [](timeout_atom, const timeout_details&) {}));
  EXPECT_EQ(describe(received), "not_leader: no");
}

} // namespace

} // namespace althing
