#include "actors/real_system.hpp"

#include <caf/event_based_actor.hpp>

namespace althing {

namespace {

using greeter = caf::typed_actor<shim::signature<std::string, std::string>>;

caf::actor spawn_greeter(caf::actor_system& system, const std::string& from) {
  auto greet = [](const std::string& host) -> caf::behavior {
    return {[host](const std::string& text) { return text + " " + host; }};
  };
  return system.spawn(greet, from);
}

class hosting : public real_system {
protected:
  std::string greet(const greeter& to) {
    auto reply = ask<std::string>(to, std::string{"hello"});
    return reply ? *reply : describe(reply.error());
  }

  node start_worker(const std::string& name, const node& of) {
    auto options = options_for(name);
    options.join = {of.address().address};
    auto started = node::start(system, options);
    EXPECT_TRUE(ask<member>(started->membership(), joined_request{30s}));
    return std::move(*started);
  }
};

TEST_F(hosting, a_singleton_answers_through_one_handle_as_it_moves) {
  auto actors_before = system.registry().running();
  auto factory = [](const instance_context& context) {
    return caf::actor_cast<greeter>(
      spawn_greeter(context.system, context.member));
  };
  auto voter = node::start(system, options_for("voter"));
  ASSERT_TRUE(voter);
  auto worker = start_worker("worker", *voter);
  EXPECT_FALSE(worker.singleton("not/a path", factory));
  auto at_worker = worker.singleton<greeter>("one", factory);
  ASSERT_TRUE(at_worker);
  EXPECT_EQ(greet(*at_worker), "hello worker");
  auto at_voter = voter->singleton<greeter>("one", factory);
  worker.stop();
  EXPECT_EQ(greet(*at_voter), "hello voter");
  voter->stop();
  system.registry().await_running_count_equal(actors_before);
}

TEST_F(hosting, a_map_of_plain_functions_serves_as_job_types) {
  std::map<std::string, std::function<caf::actor(const instance_context&)>> all{
    {"greeter",
     [](const auto& at) { return spawn_greeter(at.system, "map"); }}};
  auto options = options_for("n");
  options.job_types = all;
  auto voter = node::start(system, options);
  ASSERT_TRUE(voter->client().call(put_job_request{{"a", "greeter"}}));
  EXPECT_EQ(greet(voter->locator().job<greeter>("a")), "hello map");
}

TEST_F(hosting, handles_and_counters_outlive_their_node) {
  auto actor = spawn_greeter(system, "there");
  greeter handle;
  locator names;
  counter calls;
  {
    auto voter = node::start(system, options_for("voter"));
    ASSERT_TRUE(voter);
    auto worker = start_worker("worker", *voter);
    EXPECT_TRUE(ask<registration>(worker.names(),
                                  register_request{"a", actor, false, 30s}));
    names = voter->locator();
    handle = names.named<greeter>("a");
    calls = voter->metrics(job_id{7}).counter("calls");
    EXPECT_EQ(greet(handle), "hello there");
  }
  calls.add();
  EXPECT_EQ(greet(handle), "node_failed: the node has stopped");
  EXPECT_EQ(greet(names.job<greeter>("b")), greet(handle));
  EXPECT_EQ(greet(caf::actor_cast<greeter>(actor)), "hello there");
  caf::anon_send_exit(actor, caf::exit_reason::user_shutdown);
}

} // namespace

} // namespace althing
