#include "althing/requests/caller.hpp"
#include "althing/system/system_environment.hpp"

#include <gtest/gtest.h>

namespace althing::detail {

namespace {

TEST(caller, a_timer_wakes_its_host_whenever_it_is_the_next_one_due) {
  system_environment env;
  auto wakes = 0;
  caller registry{env, [](const pb::Frame&) {}, [&wakes] { ++wakes; }};
  registry.after(2h, [] {});
  EXPECT_EQ(wakes, 1);
  registry.after(3h, [] {});
  EXPECT_EQ(wakes, 1);
  auto earliest = registry.after(1h, [] {});
  EXPECT_EQ(wakes, 2);
  EXPECT_EQ(registry.run(), earliest.first);
}

} // namespace

} // namespace althing::detail
