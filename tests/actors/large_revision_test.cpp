#include "actors/fixture.hpp"

namespace althing::testing {

/// Its history holds ten events.
class large_revisions : public cluster_test {
protected:
  /// The watcher has one event in hand and one waiting when the delete comes.
  void delete_behind(size_t keys, size_t later_writes) {
    tuning().registry.history.changes = 10;
    found(1);
    for (size_t count = 0; count < keys; ++count)
      put("n1", "/a/big/" + std::to_string(count), "v");
    user.seen().is_stalled = true;
    user.ask(registry("n1"), watch_request{"/a"});
    put("n1", "/a/held", "v");
    put("n1", "/a/waiting", "v");
    ask("n1", delete_request{.key = "/a/big", .recursive = true})
      .as<delete_result>();
    for (size_t count = 0; count < later_writes; ++count)
      put("n1", "/a/later", "v");
  }

  void expect_events(size_t count) {
    user.catch_up();
    world.run_for(100ms);
    EXPECT_THAT(user.seen().endings, IsEmpty());
    EXPECT_EQ(user.events().size(), count);
  }

  void expect_compacted() {
    user.catch_up();
    world.run_for(100ms);
    ASSERT_EQ(user.seen().endings.size(), 1U);
    EXPECT_EQ(code_of(user.seen().endings[0].reason), errc::compacted);
  }
};

ALTHING_RUN_WITH_SEEDS(large_revisions, 3);

TEST_P(large_revisions, one_above_the_history_reaches_a_busy_watcher) {
  delete_behind(100, 5);
  world.run_for(4s);
  expect_events(2 + 100 + 5);
}

TEST_P(large_revisions, so_does_one_of_many_changes_that_nearly_fills_it) {
  delete_behind(9, 5);
  expect_events(2 + 9 + 5);
}

TEST_P(large_revisions, one_is_forgotten_after_five_seconds) {
  delete_behind(100, 0);
  world.run_for(6s);
  expect_compacted();
}

TEST_P(large_revisions, one_makes_no_room_for_other_changes) {
  delete_behind(100, 30);
  expect_compacted();
  auto last = put("n1", "/a/later", "v");
  auto refused = ask("n1", watch_request{.key = "/a", .from = revision{1}});
  EXPECT_EQ(ALTHING_REJECTION(refused, compacted).oldest.value, last.value - 9);
}

} // namespace althing::testing
