#include "althing/testing/seeds.hpp"

#include "history/checks.hpp"
#include "history/random_history.hpp"
#include "history/reference.hpp"

#include <gtest/gtest.h>

namespace althing::checks {

namespace {

constexpr auto added = event_kind::add;
constexpr auto updated = event_kind::update;
constexpr auto removed = event_kind::remove;

event change(uint64_t when, event_kind kind, const char* key, const char* value,
             uint64_t owner = 0) {
  return {kind,
          {.key = key,
           .value = value,
           .revision = revision{when},
           .owner = session_id{owner}}};
}

/// Builds an operation, which has no answer until it is given one.
struct from : operation {
  explicit from(int moment) {
    start = std::chrono::seconds{moment};
  }

  from& put(const char* key, const char* value) {
    writes.push_back({key, value});
    return *this;
  }

  from& erase(const char* key) {
    writes.push_back({key});
    return *this;
  }

  from& saw(const event& version) {
    reads.push_back({version.entry.key, version.entry});
    return *this;
  }

  from& missed(const char* key) {
    reads.push_back({key});
    return *this;
  }

  from& provided(txn_condition condition, bool has_held = true) {
    conditions.push_back(std::move(condition));
    succeeded = has_held;
    return *this;
  }

  from& as(uint64_t id) {
    session = session_id{id};
    return *this;
  }

  from& with_token(uint64_t token) {
    fence = {"/lock", althing::revision{token}};
    return *this;
  }

  from& until(int moment, uint64_t named = 0) {
    end = std::chrono::seconds{moment};
    outcome = outcome::answered;
    if (named != 0)
      revision.emplace(named);
    return *this;
  }

  from& granted(int moment, uint64_t token) {
    is_grant = true;
    return until(moment, token);
  }

  from& refused() {
    outcome = outcome::refused;
    return *this;
  }
};

/// The name of the promise that is broken, or "good".
std::string verdict(const history& run) {
  try {
    check(run);
    return "good";
  } catch (const violation& found) {
    std::string message = found.what();
    return message.substr(0, message.find(':'));
  }
}

std::string verdict(std::vector<event> changes,
                    std::vector<operation> operations,
                    std::vector<tenure> tenures = {}) {
  return verdict(
    {std::move(changes), std::move(operations), std::move(tenures), {}});
}

const auto a1 = change(1, added, "/a", "one");
const auto a2 = change(2, updated, "/a", "two");
const auto a1_gone = change(2, removed, "/a", "one");
const operation put_a1 = from(0).put("/a", "one").until(1, 1);
const operation put_a2 = from(4).put("/a", "two").until(7, 2);

TEST(history_writes, one_without_an_answer_may_apply_late_or_never) {
  auto doubtful = from(0).put("/a", "two");
  EXPECT_EQ(verdict({}, {}), "good");
  EXPECT_EQ(verdict({a1}, {put_a1, doubtful}), "good");
  EXPECT_EQ(verdict({a1, a2}, {put_a1, doubtful, from(90).saw(a1).until(91)}),
            "good");
}

TEST(history_writes, an_acknowledged_one_is_there_at_its_revision) {
  EXPECT_EQ(verdict({a1, a2}, {put_a1, put_a2}), "good");
  EXPECT_EQ(verdict({a1}, {put_a1, put_a2}), "nothing lost");
  EXPECT_EQ(verdict({change(3, added, "/a", "one")}, {put_a1}), "nothing lost");
  EXPECT_EQ(verdict({a1}, {put_a1, from(2).erase("/a").until(3, 2)}),
            "nothing lost");
}

TEST(history_writes, none_applies_twice) {
  EXPECT_EQ(verdict({a1, a2, change(3, updated, "/a", "one")},
                    {from(0).put("/a", "one"), put_a2}),
            "applied once");
  std::vector changes{a1, a1_gone, change(3, added, "/a", "two"),
                      change(4, removed, "/a", "two")};
  std::vector<operation> operations{put_a1, from(2).erase("/a"),
                                    from(3).put("/a", "two")};
  EXPECT_EQ(verdict(changes, operations), "applied once");
  operations.push_back(from(4).erase("/a"));
  EXPECT_EQ(verdict(changes, operations), "good");
}

TEST(history_writes, none_applies_that_was_refused_or_never_sent) {
  EXPECT_EQ(verdict({a1}, {}), "applied once");
  EXPECT_EQ(verdict({a1}, {from(0).put("/a", "one").refused()}),
            "applied once");
  EXPECT_EQ(verdict({a1, a1_gone}, {put_a1, from(2).erase("/a").refused()}),
            "applied once");
  auto failed = from(0).provided(txn_condition::has_value("/a", "x"), false);
  EXPECT_EQ(verdict({a1}, {failed.put("/a", "one").until(1)}), "applied once");
}

TEST(history_writes, a_transaction_applies_whole_at_one_revision) {
  auto both = from(0).put("/a", "one").put("/b", "b");
  EXPECT_EQ(verdict({a1, change(1, added, "/b", "b")}, {both}), "good");
  EXPECT_EQ(verdict({a1}, {both}), "atomic");
  EXPECT_EQ(verdict({a1, change(2, added, "/b", "b")}, {both}), "atomic");
  EXPECT_EQ(verdict({a1, change(1, added, "/b", "b")}, {put_a1}), "atomic");
}

TEST(history_writes, a_removal_gets_the_only_delete_that_can_have_made_it) {
  std::vector changes{a1, a1_gone, change(3, added, "/b", "b"),
                      change(4, removed, "/b", "b")};
  EXPECT_EQ(verdict(changes, {put_a1, from(2).erase("/a").erase("/b"),
                              from(3).erase("/a"), from(4).put("/b", "b")}),
            "good");
}

TEST(history_writes, a_delete_explains_nothing_seen_before_it_was_sent) {
  auto miss = from(2).missed("/a").until(3);
  EXPECT_EQ(verdict({a1, a1_gone}, {put_a1, miss, from(3).erase("/a")}),
            "good");
  EXPECT_EQ(verdict({a1, a1_gone}, {put_a1, miss, from(4).erase("/a")}),
            "applied once");
}

TEST(history_order, a_read_during_a_write_sees_either_value) {
  for (const auto& seen : {a1, a2})
    EXPECT_EQ(verdict({a1, a2}, {put_a1, put_a2, from(5).saw(seen).until(6)}),
              "good");
}

TEST(history_order, a_read_is_neither_stale_nor_early_nor_invented) {
  auto invented = change(2, updated, "/a", "three");
  for (const auto& wrong :
       {from(8).saw(a1).until(9), from(8).missed("/a").until(9),
        from(8).saw(a1).until(9, 1), from(8).saw(a1).until(9, 2),
        from(2).saw(a2).until(3), from(5).saw(invented).until(6)})
    EXPECT_EQ(verdict({a1, a2}, {put_a1, put_a2, wrong}), "linearizable")
      << to_string(wrong);
}

TEST(history_order, a_read_sees_no_less_than_one_before_it) {
  EXPECT_EQ(
    verdict({a1, a2}, {put_a1, from(2).put("/a", "two"),
                       from(3).saw(a2).until(4), from(5).saw(a1).until(6)}),
    "linearizable");
}

TEST(history_order, the_reads_of_a_transaction_see_one_state) {
  auto b2 = change(2, added, "/b", "b");
  EXPECT_EQ(verdict({a1, b2}, {from(0).put("/a", "one"), from(0).put("/b", "b"),
                               from(0).missed("/a").saw(b2).until(9)}),
            "linearizable");
}

TEST(history_order, a_later_write_takes_a_later_revision) {
  EXPECT_EQ(verdict({a1, a2}, {put_a2, from(8).put("/a", "one").until(9, 1)}),
            "linearizable");
}

TEST(history_order, a_condition_holds_just_if_the_answer_says_so) {
  auto absent = txn_condition::absent("/a");
  auto present = txn_condition::at_revision("/a", revision{1});
  auto second = [](const txn_condition& x, bool has_held) {
    return from(2).provided(x, has_held).put("/a", "two");
  };
  EXPECT_EQ(verdict({a1, a2}, {put_a1, second(present, true).until(3, 2)}),
            "good");
  EXPECT_EQ(verdict({a1}, {put_a1, second(absent, false).until(3)}), "good");
  EXPECT_EQ(verdict({a1, a2}, {put_a1, second(absent, true).until(3, 2)}),
            "linearizable");
  EXPECT_EQ(verdict({a1}, {put_a1, second(present, false).until(3)}),
            "linearizable");
  EXPECT_EQ(verdict({a1, a2}, {put_a1, second(absent, false)}), "linearizable");
}

TEST(history_order, a_token_is_new_and_above_all_that_came_before) {
  auto first = from(2).granted(3, 5);
  EXPECT_EQ(verdict({}, {first, from(4).granted(5, 6)}), "good");
  EXPECT_EQ(verdict({}, {first, from(3).granted(5, 4)}), "good");
  EXPECT_EQ(verdict({}, {first, from(4).granted(5, 4)}), "tokens rise");
  EXPECT_EQ(verdict({}, {first, from(2).granted(5, 5)}), "tokens rise");
  EXPECT_EQ(verdict({a1}, {put_a1, from(0).granted(5, 1)}), "tokens rise");
}

const auto owned = change(1, added, "/e", "e", 7);
const auto owned_gone = change(2, removed, "/e", "e", 7);
const operation put_owned = from(0).as(7).put("/e", "e").until(1, 1);

TEST(history_owners, only_its_session_writes_an_ephemeral_key) {
  auto rewritten = change(2, updated, "/e", "f", 7);
  EXPECT_EQ(
    verdict({owned, rewritten}, {put_owned, from(2).as(7).put("/e", "f")}),
    "good");
  EXPECT_EQ(
    verdict({owned, rewritten}, {put_owned, from(2).as(8).put("/e", "f")}),
    "only the owner");
  EXPECT_EQ(
    verdict({owned, owned_gone}, {put_owned, from(2).erase("/e").until(3, 2)}),
    "only the owner");
  EXPECT_EQ(verdict({owned}, {from(0).as(8).put("/e", "e")}), "only the owner");
  EXPECT_EQ(verdict({owned, change(2, updated, "/e", "f", 8)},
                    {put_owned, from(2).as(8).put("/e", "f")}),
            "only the owner");
}

TEST(history_owners, a_session_ends_with_all_its_keys_at_once) {
  auto both = from(0).as(7).put("/e", "e").put("/f", "f");
  std::vector changes{owned, change(1, added, "/f", "f", 7), owned_gone};
  EXPECT_EQ(verdict(changes, {both}), "sessions");
  EXPECT_EQ(verdict(changes, {both, from(1).as(8).erase("/e")}), "sessions");
  EXPECT_EQ(verdict(changes, {both, from(1).as(8).erase("/e"),
                              from(2).as(7).erase("/e")}),
            "good");
  changes.push_back(change(2, removed, "/f", "f", 7));
  EXPECT_EQ(verdict(changes, {both}), "good");
}

TEST(history_owners, a_session_that_has_ended_writes_no_more) {
  EXPECT_EQ(verdict({owned, owned_gone, change(3, added, "/a", "one")},
                    {put_owned, from(2).as(7).put("/a", "one")}),
            "sessions");
}

TEST(history_changes, each_follows_from_the_one_before) {
  for (const auto& wrong :
       {change(2, added, "/a", "two"), change(1, updated, "/a", "two"),
        change(2, updated, "/b", "two"), change(2, removed, "/b", "two"),
        change(0, added, "/b", "two"), change(2, removed, "/a", "two"),
        change(2, removed, "/a", "one", 7), change(2, updated, "/a", "two", 7)})
    EXPECT_EQ(verdict({a1, wrong}, {put_a1}), "watches");
}

tenure held(uint64_t token, uint64_t ended = 0, bool is_shared = false) {
  return {"/lock", revision{token}, is_shared, revision{ended}};
}

TEST(history_locks, only_shared_tenures_overlap) {
  EXPECT_EQ(verdict({}, {}, {held(1, 3), held(3), held(5, 6)}), "good");
  EXPECT_EQ(verdict({}, {}, {held(1, 5, true), held(2, 4, true), held(5)}),
            "good");
  EXPECT_EQ(verdict({}, {}, {held(1, 4), held(3)}), "one holder");
  EXPECT_EQ(verdict({}, {}, {held(1, 4), held(3, 0, true)}), "one holder");
  EXPECT_EQ(verdict({}, {}, {held(1, 6, true), held(2, 4, true), held(5)}),
            "one holder");
  EXPECT_EQ(verdict({}, {}, {held(1), held(1)}), "one holder");
  EXPECT_EQ(verdict({}, {}, {held(3, 2)}), "tokens rise");
}

TEST(history_locks, a_fenced_write_lands_only_during_its_tenure) {
  auto landing = [](uint64_t token, std::vector<tenure> tenures) {
    return verdict({change(5, added, "/a", "one")},
                   {from(0).with_token(token).put("/a", "one")},
                   std::move(tenures));
  };
  EXPECT_EQ(landing(2, {held(2, 6)}), "good");
  EXPECT_EQ(landing(2, {held(2, 0, true), held(3, 0, true)}), "good");
  EXPECT_EQ(landing(2, {held(2, 4)}), "fenced");
  EXPECT_EQ(landing(2, {held(2), held(4)}), "fenced");
  EXPECT_EQ(landing(6, {held(6)}), "fenced");
  EXPECT_EQ(landing(3, {held(2)}), "fenced");
}

const auto child = change(2, added, "/a/b", "child");
const auto neighbour = change(3, added, "/ab", "neighbour");

watch_update upto(uint64_t last, std::vector<event> events,
                  bool is_listing = false) {
  return {{}, std::move(events), revision{last}, is_listing};
}

std::string watching(const char* key, uint64_t after,
                     std::vector<watch_update> updates,
                     uint64_t must_reach = 0) {
  return verdict({{a1, a2, child, neighbour},
                  {put_a1, from(2).put("/a", "two").put("/a/b", "child"),
                   from(3).put("/ab", "neighbour")},
                  {},
                  {{"watcher", key, revision{after}, std::move(updates),
                    revision{must_reach}}}});
}

TEST(history_watches, one_gets_what_it_covers_after_its_start_or_listing) {
  EXPECT_EQ(watching("/a", 0, {upto(1, {a1}), upto(3, {a2, child})}), "good");
  EXPECT_EQ(watching("/a", 1, {upto(2, {a2, child})}, 3), "good");
  EXPECT_EQ(watching("/a", 0, {upto(1, {a1}, true), upto(3, {a2, child})}),
            "good");
  EXPECT_EQ(watching("/", 2, {upto(3, {neighbour})}), "good");
}

TEST(history_watches, one_misses_repeats_and_splits_nothing) {
  for (const auto& wrong : std::vector<std::vector<watch_update>>{
         {upto(2, {a2, child})},
         {upto(1, {a1}), upto(2, {a1, a2, child})},
         {upto(2, {a2, child, a1})},
         {upto(2, {a1, a2}), upto(2, {child})},
         {upto(3, {a1, a2, child, neighbour})},
         {upto(1, {change(1, added, "/a", "other")})},
         {upto(2, {a1, a2, child}), upto(1, {})}})
    EXPECT_EQ(watching("/a", 0, wrong), "watches");
}

TEST(history_watches, a_listing_is_whole_and_only_comes_first_if_asked_for) {
  auto listing = upto(2, {child}, true);
  EXPECT_EQ(watching("/a/b", 0, {listing}), "good");
  EXPECT_EQ(watching("/a", 0, {listing}), "watches");
  EXPECT_EQ(watching("/a/b", 1, {listing}), "watches");
  EXPECT_EQ(watching("/a/b", 0, {upto(1, {}), listing}), "watches");
}

TEST(history_watches, one_does_not_fall_silent) {
  EXPECT_EQ(watching("/a", 0, {upto(1, {a1})}, 1), "good");
  EXPECT_EQ(watching("/a", 0, {upto(1, {a1})}, 2), "watches");
}

TEST(history_recording, a_mistake_of_the_recorder_is_no_violation) {
  EXPECT_THROW(verdict({a1}, {put_a1, put_a1}), std::logic_error);
  EXPECT_THROW(verdict({}, {from(2).missed("/a").until(1)}), std::logic_error);
  EXPECT_THROW(verdict({}, {from(0).erase("/a").until(1)}), std::logic_error);
}

std::string listing_of(const history& run, uint64_t seed) {
  auto text = fmt::format("seed {}\n", seed);
  for (const auto& [kind, x] : run.changes)
    text += fmt::format("{}: kind {}, {}={} of session {}\n", x.revision.value,
                        static_cast<int>(kind), x.key, x.value, x.owner.value);
  for (const auto& each : run.operations)
    text += to_string(each) + '\n';
  return text;
}

TEST(random_histories, all_that_a_sequential_model_makes_are_accepted) {
  for (auto seed : testing::seeds_to_run(500)) {
    testing::seeded_random random{seed};
    auto run = correct_history(random, 100);
    ASSERT_NO_THROW(check(run)) << listing_of(run, seed);
  }
}

TEST(random_histories,
     the_checks_accept_just_what_a_search_of_all_orders_does) {
  std::map<std::string, size_t> verdicts;
  auto seeds = testing::seeds_to_run(5000);
  for (auto seed : seeds) {
    testing::seeded_random random{seed};
    auto run = correct_history(random, 9);
    for (auto count = 1 + random.below(3); count > 0; --count)
      distort(run, random);
    auto found = verdict(run);
    ++verdicts[found];
    ASSERT_EQ(found == "good", some_order_explains(run))
      << found << ", " << listing_of(run, seed);
  }
  if (seeds.size() < 5000)
    return;
  for (const auto* each :
       {"good", "applied once", "atomic", "nothing lost", "linearizable",
        "only the owner", "sessions", "tokens rise", "watches"})
    EXPECT_GE(verdicts[each], 10U) << each;
}

} // namespace

} // namespace althing::checks
