#include "althing/cli/latencies.hpp"

#include <gtest/gtest.h>

namespace althing::detail::cli {

namespace {

using namespace std::chrono_literals;

TEST(latencies, any_duration_is_kept_to_within_a_250th) {
  for (int64_t ns = 0; ns < 1'000'000'000'000'000; ns += 1 + ns / 97) {
    latencies one;
    one.add(timespan{ns});
    ASSERT_LE(std::abs(one.quantile(0.5).count() - ns), ns / 250) << ns;
  }
}

TEST(latencies, quantiles_go_by_rank_over_all_that_were_joined) {
  latencies all;
  EXPECT_EQ(all.quantile(0.5), 0ns);
  latencies even;
  for (auto ns = 1; ns <= 100; ++ns)
    (ns % 2 == 0 ? even : all).add(timespan{ns});
  all.add(even);
  EXPECT_EQ(all.count(), 100U);
  EXPECT_EQ(all.quantile(0), 1ns);
  EXPECT_EQ(all.quantile(0.5), 50ns);
  EXPECT_EQ(all.quantile(0.99), 99ns);
  EXPECT_EQ(all.quantile(1), 100ns);
}

} // namespace

} // namespace althing::detail::cli
