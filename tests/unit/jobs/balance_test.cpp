#include "althing/jobs/balance.hpp"
#include "althing/testing/seeds.hpp"

#include <gmock/gmock.h>

#include <random>

namespace althing::detail {

namespace {

struct problem {
  /// Of the instances that cannot move.
  std::vector<size_t> fixed;
  std::vector<share> shares;

  std::vector<size_t> loads_with(const std::vector<share>& placed) const {
    auto loads = fixed;
    for (const auto& each : placed)
      for (const auto& held : each)
        loads[held.member] += held.count;
    return loads;
  }

  /// The sum of the squared loads, which is least when they are most even, and
  /// then the number of moves.
  std::pair<size_t, size_t> cost_of(const std::vector<share>& placed) const {
    std::pair<size_t, size_t> cost;
    for (auto load : loads_with(placed))
      cost.first += load * load;
    for (size_t kind = 0; kind < shares.size(); ++kind)
      for (size_t at = 0; at < shares[kind].size(); ++at)
        cost.second += std::max(placed[kind][at].count, shares[kind][at].count)
                       - shares[kind][at].count;
    return cost;
  }

  std::vector<share> solve(size_t max_steps = 1'000) const {
    return even_out(loads_with(shares), shares, max_steps);
  }
};

size_t count_of(const share& instances) {
  size_t sum = 0;
  for (const auto& held : instances)
    sum += held.count;
  return sum;
}

/// Tries each way to hand out `left` from this position on, and the later
/// kinds.
std::pair<size_t, size_t> least_cost(const problem& given,
                                     std::vector<share>& placed, size_t kind,
                                     size_t at, size_t left) {
  if (at + 1 == placed[kind].size()) {
    placed[kind][at].count = left;
    return kind + 1 == placed.size()
             ? given.cost_of(placed)
             : least_cost(given, placed, kind + 1, 0,
                          count_of(given.shares[kind + 1]));
  }
  std::pair<size_t, size_t> best{SIZE_MAX, 0};
  for (size_t count = 0; count <= left; ++count) {
    placed[kind][at].count = count;
    best
      = std::min(best, least_cost(given, placed, kind, at + 1, left - count));
  }
  return best;
}

problem random_problem(std::mt19937_64& random) {
  problem result;
  result.fixed.resize(2 + random() % 4);
  for (auto& load : result.fixed)
    load = random() % 4 == 0 ? random() % 4 : 0;
  result.shares.resize(1 + random() % 4);
  for (auto& each : result.shares) {
    for (size_t member = 0; member < result.fixed.size(); ++member)
      if (each.size() < 3 && random() % 2 == 0)
        each.push_back({member, 0});
    if (each.empty())
      each.push_back({result.fixed.size() - 1, 0});
    auto favourite = random();
    for (auto count = random() % 5; count > 0; --count)
      ++each[(random() % 3 == 0 ? random() : favourite) % each.size()].count;
  }
  return result;
}

TEST(balance, no_placement_is_more_even_or_as_even_with_fewer_moves) {
  for (auto seed : testing::seeds_to_run(10)) {
    std::mt19937_64 random{seed};
    for (auto round = 0; round < 1'000; ++round) {
      auto given = random_problem(random);
      auto result = given.solve();
      auto scratch = given.shares;
      for (size_t kind = 0; kind < result.size(); ++kind)
        ASSERT_EQ(count_of(result[kind]), count_of(given.shares[kind]));
      ASSERT_EQ(given.cost_of(result),
                least_cost(given, scratch, 0, 0, count_of(given.shares[0])))
        << "seed " << seed << ", round " << round;
    }
  }
}

TEST(balance, loads_without_constraints_end_within_one) {
  problem given{{0, 0, 0}, {{{0, 100}, {1, 0}, {2, 3}}}};
  EXPECT_THAT(given.loads_with(given.solve()),
              ::testing::ElementsAre(35, 34, 34));
}

TEST(balance, a_chain_of_moves_reaches_a_member_that_one_move_cannot) {
  problem given{{0, 0, 0}, {{{0, 2}, {1, 0}}, {{1, 1}, {2, 0}}}};
  EXPECT_THAT(given.loads_with(given.solve()), ::testing::Each(1));
}

TEST(balance, it_stops_after_the_steps_that_it_is_given) {
  problem given{{0, 0}, {{{0, 100}, {1, 0}}}};
  EXPECT_THAT(given.loads_with(given.solve(7)), ::testing::ElementsAre(93, 7));
}

} // namespace

} // namespace althing::detail
