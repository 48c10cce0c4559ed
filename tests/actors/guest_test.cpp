// What a host can expect of Althing in its process.

#include "althing/node/types.hpp"
#include "althing/shim/system.hpp"

#include "actors/real_system.hpp"

#include <caf/event_based_actor.hpp>
#include <caf/io/middleman.hpp>
#include <spdlog/spdlog.h>

#include <csignal>
#include <thread>

#include <malloc.h>
#include <sys/resource.h>

// clang-format off
CAF_BEGIN_TYPE_ID_BLOCK(guest_tests, first_custom_type_id)
  CAF_ADD_ATOM(guest_tests, althing, host_atom, "host")
CAF_END_TYPE_ID_BLOCK(guest_tests)
// clang-format on

namespace althing {

namespace {

struct holdings {
  static ptrdiff_t count(const char* directory) {
    return std::distance(std::filesystem::directory_iterator{directory}, {});
  }

  static ptrdiff_t heap_in_use() {
    auto heap = ::mallinfo2();
    return static_cast<ptrdiff_t>(heap.uordblks + heap.hblkhd);
  }

  holdings beyond(const holdings& other) const {
    return {threads - other.threads, descriptors - other.descriptors,
            bytes - other.bytes};
  }

  ptrdiff_t threads = count("/proc/self/task");
  ptrdiff_t descriptors = count("/proc/self/fd");
  ptrdiff_t bytes = heap_in_use();
};

class guest : public real_system {
protected:
  /// Uses all that has a thread, a socket or a file.
  void start_use_and_stop(const std::function<void()>& meanwhile = [] {}) {
    auto voter = node::start(system, options_for("voter"));
    ASSERT_TRUE(voter) << describe(voter.error());
    auto echo = voter->singleton("echo", [](const instance_context& at) {
      return at.system.spawn(
        [](int) -> caf::behavior {
          return {[](const std::string& text) { return text; }};
        },
        0);
    });
    auto outside = client::connect(
      system, {.endpoints = {voter->address().address}, .logger = logger});
    ASSERT_TRUE(outside->call(put_request{.key = "/a", .options = {30s}}));
    ASSERT_TRUE(ask<entry>(voter->client_handle(), get_request{"/a"}));
    ASSERT_TRUE(ask<std::string>(*echo, std::string{"hello"}));
    meanwhile();
  }

  [[noreturn]] void exit_with_what_is_left_after(int rounds) {
    constexpr ptrdiff_t allowed_bytes = 20 * limits::kib;
    logger->set_level(spdlog::level::off);
    holdings before;
    // Libraries set themselves up on their first use.
    for (auto round = 0; round < 5; ++round)
      start_use_and_stop();
    before.bytes = holdings{}.bytes;
    for (auto round = 0; round < rounds && !HasFailure(); ++round)
      start_use_and_stop();
    // A thread ends, and an alarm goes, just after its actor.
    auto limit = std::chrono::steady_clock::now() + 30s;
    auto left = holdings{}.beyond(before);
    while (std::chrono::steady_clock::now() < limit
           && (left.threads > 0 || left.descriptors > 0
               || left.bytes > allowed_bytes)) {
      std::this_thread::sleep_for(10ms);
      left = holdings{}.beyond(before);
    }
    std::cerr << "left: " << left.threads << " threads, " << left.descriptors
              << " descriptors, " << left.bytes << " bytes\n";
    std::filesystem::remove_all(root);
    std::_Exit(HasFailure() || left.bytes > allowed_bytes ? 1 : 0);
  }

  std::string settings_of_the_process() const {
    std::ostringstream all;
    sigset_t blocked;
    ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    for (auto number = 1; number < SIGSYS; ++number) {
      struct sigaction action = {};
      ::sigaction(number, nullptr, &action);
      all << number << ' ' << reinterpret_cast<void*>(action.sa_handler) << ' '
          << ::sigismember(&blocked, number) << '\n';
    }
    spdlog::apply_all([&all](const auto& each) {
      all << each << ' ' << each->level() << ' ' << each->sinks().size()
          << '\n';
    });
    rlimit descriptors = {};
    ::getrlimit(RLIMIT_NOFILE, &descriptors);
    all << spdlog::default_logger() << ' ' << logger->level() << ' '
        << descriptors.rlim_cur << ' ' << std::filesystem::current_path();
    return all.str();
  }
};

TEST_F(guest, changes_no_signal_logger_or_limit_and_logs_where_it_is_told) {
  auto before = settings_of_the_process();
  start_use_and_stop([&] { EXPECT_EQ(settings_of_the_process(), before); });
  EXPECT_EQ(settings_of_the_process(), before);
  EXPECT_THAT(log.str(), ::testing::HasSubstr("[voter] [info]"));
}

TEST_F(guest, configuring_leaves_the_settings_of_the_host_alone) {
  caf::actor_system_config own;
  shim::use_sharing_scheduler(own, 3);
  own.load<caf::io::middleman>();
  auto before = own.content;
  configure(own);
  EXPECT_TRUE(own.content == before);
  caf::actor_system host{own};
  EXPECT_TRUE(node::start(host, options_for("n")));
}

TEST_F(guest, a_hundred_starts_and_stops_leave_no_thread_descriptor_or_memory) {
  // In a new process without the allocator's caches, which count as in use.
  ::setenv("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0", 1);
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_with_what_is_left_after(100), ::testing::ExitedWithCode(0),
              "^left: 0 threads, 0 descriptors");
}

TEST_F(guest, a_file_size_limit_stops_the_node_and_not_the_host) {
  rlimit before = {};
  ::getrlimit(RLIMIT_FSIZE, &before);
  rlimit small{limits::mib, before.rlim_max};
  ::setrlimit(RLIMIT_FSIZE, &small);
  auto refused = node::start(system, options_for("n"));
  ::setrlimit(RLIMIT_FSIZE, &before);
  ASSERT_FALSE(refused);
  EXPECT_THAT(describe(refused.error()), ::testing::HasSubstr("too large"));
}

/// Newer CAF registers types for the whole process, so this needs a new one.
[[noreturn]] void start_as_a_forgetful_host(bool forgets_types) {
  caf::actor_system_config config;
  shim::register_types<caf::id_block::guest_tests>(config);
  if (forgets_types)
    config.load<caf::io::middleman>();
  else
    detail::register_types(config);
  caf::actor_system system{config};
  node_options worker{
    .name = "w", .listen = "127.0.0.1:0", .join = {"127.0.0.1:1"}};
  std::cerr << describe(node::start(system, worker).error()) << '\n'
            << describe(client::connect(system, {worker.join}).error()) << '\n';
  std::_Exit(0);
}

TEST(forgetful_host, is_told_what_it_has_left_out) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(start_as_a_forgetful_host(true), ::testing::ExitedWithCode(0),
              "(.*types are not registered: call althing::configure.*){2}");
  EXPECT_EXIT(start_as_a_forgetful_host(false), ::testing::ExitedWithCode(0),
              "(.*I/O module is not loaded: call althing::configure.*){2}");
}

} // namespace

} // namespace althing
