#include "account.hpp"

#include <althing/testing/gtest.hpp>

using accounts = althing::testing::simulation_test;
ALTHING_RUN_WITH_SEEDS(accounts, 5);

TEST_P(accounts, a_hold_expires_though_its_host_has_died) {
  world.found(3, bank::offer_accounts);
  bank::Deposit deposit;
  deposit.set_amount(100);
  ASSERT_TRUE(world.ask_entity("account", "ada", deposit));
  bank::Hold hold;
  hold.set_name("hotel");
  hold.set_amount(70);
  hold.set_seconds(86'400);
  ASSERT_TRUE(world.ask_entity("account", "ada", hold));
  auto balance = [this] {
    return world.ask_entity<bank::Balance>("account", "ada", bank::GetBalance{})
      .value()
      .balance();
  };

  world.kill(
    world.call("n1", althing::get_entity_request{"account", "ada"})->member);
  world.skip(std::chrono::hours{23});
  EXPECT_EQ(balance(), 30);
  world.skip(std::chrono::hours{1});
  EXPECT_EQ(balance(), 100);
}
