#include "actors/real_system.hpp"

#include <thread>

namespace althing {

namespace {

using ::testing::ElementsAre;

/// Only a failing test waits this long.
constexpr timespan patience = 60s;

template <class Result>
Result must(caf::expected<Result> result) {
  if (!result)
    throw std::runtime_error{describe(result.error())};
  return std::move(*result);
}

/// A cluster of one, and a client of it.
class blocking : public real_system {
protected:
  blocking() {
    options.listen = server->address().address;
  }

  void restart_server() {
    server.reset();
    server = must(node::start(system, options));
  }

  void await_waiters(size_t count) const {
    auto observer = must(remote.observe({"a"}));
    while (must(observer.next(patience)).waiters.size() != count) {
    }
  }

  node_options options = options_for("n");
  std::optional<node> server = must(node::start(system, options));
  client remote
    = must(client::connect(system, {{server->address().address}, logger}));
};

TEST_F(blocking, a_client_and_a_node_offer_the_same_calls) {
  for (const auto& via : {remote, server->client()}) {
    ASSERT_TRUE(via.wait_for_connection(patience));
    auto written = must(via.put("/a", "1")).revision;
    EXPECT_EQ(must(via.get("/a")).revision, written);
    EXPECT_EQ(must(via.erase("/a")).deleted, 1U);
    EXPECT_EQ(code_of(via.get("/a").error()), errc::not_found);
    EXPECT_TRUE(ask<put_result>(via.registry(), put_request{"/b"}));
  }
}

TEST_F(blocking, threads_share_a_client_with_many_requests_in_flight) {
  auto write = [this] {
    std::vector<std::future<caf::expected<put_result>>> pending(500);
    for (auto& each : pending)
      each = remote.submit(
        put_request{.key = "/q/", .sequence = true, .options = {patience}});
    for (auto& each : pending)
      EXPECT_TRUE(each.get());
  };
  std::vector<std::jthread> threads(4);
  for (auto& each : threads)
    each = std::jthread{write};
  threads.clear();
  EXPECT_EQ(must(remote.call(list_request{"/q", 10'000})).entries.size(),
            2'000U);
}

TEST_F(blocking, a_callback_submits_the_next_request) {
  std::promise<caf::expected<entry>> found;
  remote.submit(
    put_request{.key = "/a", .value = "1", .options = {patience}},
    [&](const caf::expected<put_result>& written) {
      remote.submit(
        get_request{.key = written ? written->key : "", .options = {patience}},
        [&](caf::expected<entry> x) { found.set_value(std::move(x)); });
    });
  EXPECT_EQ(must(found.get_future().get()).value, "1");
}

TEST_F(blocking, each_callback_comes_once_while_its_node_stops) {
  auto local = server->client();
  std::atomic<size_t> sent = 0;
  std::atomic<size_t> answered = 0;
  std::atomic<size_t> refused = 0;
  std::vector<std::jthread> threads(3);
  for (auto& each : threads)
    each = std::jthread{[&] {
      for (auto count = 0; count < 2'000; ++count, ++sent)
        local.submit(get_request{"/a"},
                     [&](const caf::expected<entry>&) { ++answered; });
    }};
  server->stop();
  threads.clear();
  local.submit(get_request{"/a"}, [&](const caf::expected<entry>& x) {
    refused += code_of(x.error()) == errc::node_failed ? 1 : 0;
  });
  // The actor lets go of what it held just after it has ended.
  for (auto limit = std::chrono::steady_clock::now() + patience;
       (answered < sent || refused == 0)
       && std::chrono::steady_clock::now() < limit;)
    std::this_thread::yield();
  EXPECT_EQ(answered, sent);
  EXPECT_EQ(refused, 1U);
}

TEST_F(blocking, sessions_and_locks_end_with_their_scope) {
  auto rival = must(remote.keep_session());
  {
    auto own = must(remote.keep_session());
    must(remote.call(put_request{"/e", "", key_type::ephemeral, own.get()}));
    {
      auto lock = must(own.lock("a"));
      EXPECT_TRUE(lock.is_held());
      EXPECT_EQ(code_of(rival.lock("a", {.wait = 0s}).error()),
                errc::lock_held);
    }
    EXPECT_TRUE(rival.lock("a", {.wait = 0s}));
  }
  EXPECT_EQ(code_of(remote.get("/e").error()), errc::not_found);
}

TEST_F(blocking, a_wait_is_cancelled_from_another_thread) {
  auto own = must(remote.keep_session());
  auto held = must(own.lock("a"));
  std::jthread waiter{[&own](const std::stop_token& cancel) {
    EXPECT_EQ(code_of(own.lock("a", {.cancel = cancel}).error()),
              errc::lock_held);
  }};
  await_waiters(1);
  waiter.request_stop();
  waiter.join();
  EXPECT_THAT(must(remote.call(get_lock_request{"a"})).waiters,
              ::testing::IsEmpty());
}

TEST_F(blocking, a_holder_learns_of_eviction_and_of_its_session_closing) {
  auto own = must(remote.keep_session());
  auto first = must(own.lock("a"));
  auto second = must(own.lock("a", {.mode = lock_mode::preempt}));
  EXPECT_TRUE(first.wait_until_lost(patience));
  EXPECT_EQ(code_of(first.release().error()), errc::not_lock_owner);
  EXPECT_TRUE(second.is_held());
  EXPECT_TRUE(own.close());
  EXPECT_FALSE(second.is_held());
  EXPECT_EQ(own.state(), session_state::expired);
}

TEST_F(blocking, a_session_a_lock_and_a_watch_ride_out_an_outage) {
  std::vector<session_state> states;
  auto own = must(
    remote.keep_session({3s}, [&states](auto x) { states.push_back(x); }));
  auto lock = must(own.lock("a"));
  auto watch = must(remote.watch({"/k"}));
  server.reset();
  EXPECT_EQ(own.wait_while(session_state::connected, patience),
            session_state::suspended);
  EXPECT_FALSE(lock.is_held());
  EXPECT_EQ(code_of(watch.next(1ms).error()), errc::timeout);
  restart_server();
  must(server->client().call(
    put_request{.key = "/k", .value = "1", .fence = lock.fence()}));
  EXPECT_EQ(own.wait_while(session_state::suspended, patience),
            session_state::reconnected);
  EXPECT_TRUE(lock.is_held());
  EXPECT_EQ(must(watch.next(patience)).events.at(0).entry.value, "1");
  ASSERT_TRUE(own.close());
  EXPECT_THAT(states,
              ElementsAre(session_state::connected, session_state::suspended,
                          session_state::reconnected));
}

TEST_F(blocking, candidates_succeed_each_other) {
  auto first = must(remote.campaign({"a", "one"}));
  auto token = first.wait_while({}, patience).value().token;
  auto second = must(server->client().campaign({"a", "two"}));
  await_waiters(1);
  EXPECT_FALSE(second.active());
  ASSERT_TRUE(first.resign());
  EXPECT_FALSE(first.active());
  EXPECT_GT(second.wait_while({}, patience).value().token, token);
}

TEST_F(blocking, a_cache_follows_its_tree_and_recovers_from_compacted) {
  must(remote.put("/t/gone", "1"));
  auto mirror = must(remote.cache("/t"));
  auto watch = must(remote.watch({"/t"}));
  EXPECT_EQ(mirror.get("/t/gone").value().value, "1");
  // At another address, the node is out of the client's sight.
  auto address = std::exchange(options.listen, "127.0.0.1:0");
  restart_server();
  must(server->client().erase("/t/gone"));
  must(server->client().put("/t/new", "2"));
  revision last;
  for (auto count = 0; count < 66; ++count)
    last = must(server->client().put("/filler",
                                     std::string(limits::value_bytes, 'x')))
             .revision;
  options.listen = address;
  restart_server();
  ASSERT_TRUE(mirror.wait_for(last, patience));
  ASSERT_EQ(mirror.entries().size(), 1U);
  EXPECT_EQ(mirror.entries()[0].key, "/t/new");
  auto ending = watch.next(patience);
  ASSERT_FALSE(ending);
  EXPECT_EQ(code_of(ending.error()), errc::compacted);
  ASSERT_TRUE(
    mirror.wait_for(must(remote.put("/t/new", "3")).revision, patience));
  EXPECT_EQ(mirror.get("/t/new").value().value, "3");
}

TEST_F(blocking, nothing_waits_for_a_node_that_has_stopped) {
  auto local = server->client();
  auto own = must(local.keep_session());
  auto held = must(own.lock("a"));
  auto watch = must(local.watch({"/"}));
  auto waiting
    = local.submit(acquire_request{"a", own.get(), lock_mode::shared, forever});
  await_waiters(1);
  server.reset();
  EXPECT_EQ(code_of(waiting.get().error()), errc::outcome_unknown);
  EXPECT_FALSE(held.is_held());
  EXPECT_EQ(code_of(watch.next(patience).error()), errc::node_failed);
  EXPECT_EQ(code_of(local.get("/a").error()), errc::node_failed);
}

} // namespace

} // namespace althing
