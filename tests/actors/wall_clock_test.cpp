#include "althing/system/system_environment.hpp"

#include "actors/fixture.hpp"

#include <sys/syscall.h>

namespace {

time_t wall_clock_jump_s = 0;

} // namespace

// Replaces the C library's, for this program and the libraries that it loads.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  auto result = static_cast<int>(::syscall(SYS_clock_gettime, clock, time));
  if (result == 0 && clock == CLOCK_REALTIME)
    time->tv_sec += wall_clock_jump_s;
  return result;
}

namespace althing::testing {

ALTHING_CLUSTER_SUITE(wall_clock);

TEST_P(wall_clock, a_jump_of_an_hour_either_way_has_no_effect) {
  found();
  detail::system_environment real;
  for (auto jump : {1h, -1h}) {
    user.seen().lines.clear();
    auto kept = ask("n1", keep_session_request{1s}).as<session>();
    auto held = ask("n1", acquire_request{"a", kept}).as<grant>();
    put_ephemeral("n2", "/e", open_session("n2", 2s));
    auto wall = std::chrono::system_clock::now();
    auto now = real.now();
    auto boot_time = real.boot_time();

    wall_clock_jump_s += std::chrono::seconds{jump}.count();

    ASSERT_GT(abs(std::chrono::system_clock::now() - wall), 30min);
    EXPECT_LT(abs(real.now() - now), 30min);
    EXPECT_LT(abs(real.boot_time() - boot_time), 30min);
    world.run_for(1500ms);
    EXPECT_TRUE(get("n3", "/e"));
    world.run_for(1s);
    EXPECT_FALSE(get("n3", "/e"));
    EXPECT_THAT(user.seen().lines, ElementsAre("connected"));
    EXPECT_FALSE(
      ask("n1", put_request{.key = "/k", .fence = held.fence()}).error);
    ask("n1", close_session_request{kept}).as<empty_result>();
  }
}

} // namespace althing::testing
