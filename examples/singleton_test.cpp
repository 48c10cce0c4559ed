#include <althing/testing.hpp>
#include <althing/testing/gtest.hpp>
#include <caf/all.hpp>

using greeter = althing::testing::simulation_test;
ALTHING_RUN_WITH_SEEDS(greeter, 5);

caf::behavior greet(const std::string& host) {
  return {[host](const std::string&) { return host; }};
}

TEST_P(greeter, survives_the_loss_of_its_host) {
  world.found(3, [](const althing::node& node) {
    node.singleton("greeter",
                   [](auto& at) { return at.system.spawn(greet, at.member); });
  });
  auto ask = [this](const std::string& via) {
    auto handle = world.node(via).locator().job("greeter", {.waits = true});
    return world.ask<std::string>(handle, std::string{"Who is there?"});
  };
  auto first = ask("n1");
  ASSERT_TRUE(first);
  world.power_off(*first);
  world.run_for(std::chrono::seconds{6});
  auto second = ask(*first == "n1" ? "n2" : "n1");
  ASSERT_TRUE(second);
  EXPECT_NE(*second, *first);
}
