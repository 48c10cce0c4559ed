#include "actors/entity_fixture.hpp"

namespace althing::testing {

namespace {

ALTHING_ENTITY_SUITE(entity_listings);

TEST_P(entity_listings, a_few_among_many_shards_take_few_round_trips) {
  on_act = [](tallied& self, const tally::Act&) {
    self.send("nothing", "bob", add_of(1));
    return caf::error{};
  };
  options.shards = 256;
  start();
  ASSERT_TRUE(add("ada", 1));
  ASSERT_TRUE(act("ada"));
  world.run_for(15s);
  world.set_network({.least_delay = 10ms, .most_delay = 10ms});
  auto ids = call(entities_request{.type = "tally", .options = {3s}});
  ASSERT_TRUE(ids) << text_in(ids);
  EXPECT_THAT(ids->entities, SizeIs(1));
  auto messages = call(parked_request{.type = "tally", .options = {3s}});
  ASSERT_TRUE(messages) << text_in(messages);
  EXPECT_THAT(messages->parked, SizeIs(1));
}

TEST_P(entity_listings, pages_of_any_size_have_each_once_and_in_order) {
  options.shards = 40;
  start();
  std::set<std::pair<uint64_t, std::string>> added;
  for (auto number = 0; number < 60; ++number) {
    auto id = "e" + std::to_string(number);
    ASSERT_TRUE(add(id, 1));
    added.emplace(call(get_entity_request{"tally", id}).value().shard, id);
  }
  std::vector<std::string> in_order;
  in_order.reserve(added.size());
  for (const auto& [shard, id] : added)
    in_order.push_back(id);
  for (uint64_t limit : {1U, 7U, 30U, 59U, 60U, 61U}) {
    entities_request request{.type = "tally", .limit = limit};
    std::vector<std::string> listed;
    while (listed.size() < in_order.size()) {
      auto page = call(request).value();
      auto left = in_order.size() - listed.size();
      ASSERT_THAT(page.entities, SizeIs(std::min<uint64_t>(limit, left)));
      EXPECT_EQ(page.more, left > limit);
      for (const auto& each : page.entities)
        listed.push_back(request.after = each.id);
    }
    EXPECT_EQ(listed, in_order) << "in pages of " << limit;
  }
}

TEST_P(entity_listings, large_states_end_a_page_early_and_none_is_skipped) {
  on_act = [](tallied& self, const tally::Act& x) {
    self.state().set_padding(x.padding());
    return caf::error{};
  };
  options.shards = 4;
  start();
  std::multiset<std::string> added;
  for (auto number = 0; number < 24; ++number)
    ASSERT_TRUE(world.ask_entity("tally",
                                 *added.insert("e" + std::to_string(number)),
                                 act_of("grow", 300'000)));
  entities_request request{.type = "tally", .whole = true};
  std::multiset<std::string> listed;
  for (auto more = true; more && listed.size() <= added.size();) {
    auto page = call(request).value();
    ASSERT_FALSE(page.entities.empty());
    EXPECT_LT(page.entities.size(), 14U);
    for (const auto& each : page.entities)
      listed.insert(request.after = each.id);
    more = page.more;
  }
  EXPECT_EQ(listed, added);
}

TEST_P(entity_listings, many_at_once_fail_neither_each_other_nor_a_call) {
  start(1);
  ASSERT_TRUE(add("ada", 1));
  agent user{world};
  std::vector<answer_ptr> answers(100);
  for (auto& each : answers)
    each = user.begin(world.registry("n1"), entities_request{"tally"});
  auto sum = add("ada", 1);
  EXPECT_TRUE(sum) << text_in(sum);
  for (const auto& each : answers)
    EXPECT_THAT(user.await(each).as<entities_result>().entities, SizeIs(1));
}

TEST_P(entity_listings, a_node_that_ends_while_it_reads_for_one_is_freed) {
  voters = world.found(1, {}, options_for("n1"));
  add_host("w1", host());
  world.run_for(1s);
  ASSERT_TRUE(add("ada", 1));
  auto actor = parts("w1").actors().sharding.address();
  world.isolate("w1");
  for (auto& [uri, database] : servers)
    database.hangs = true;
  ASSERT_FALSE(
    world.call("w1", entities_request{.type = "tally", .options = {50ms}}));
  world.kill("w1");
  ASSERT_FALSE(world.restart("w1"));
  world.run_for(1min);
  EXPECT_FALSE(caf::actor_cast<caf::strong_actor_ptr>(actor));
}

TEST_P(entity_listings, a_shard_out_of_reach_fails_it_and_is_not_left_out) {
  start();
  auto id = id_at("n3");
  world.isolate("n3");
  EXPECT_FALSE(call(entities_request{.type = "tally", .options = {50ms}}));
  world.run_for(15s);
  EXPECT_THAT(call(entities_request{"tally"}).value().entities,
              ::testing::Contains(::testing::Field(&entity_data::id, id)));
  EXPECT_EQ(code_in(call(entities_request{"nothing"})), errc::not_found);
}

} // namespace

} // namespace althing::testing
