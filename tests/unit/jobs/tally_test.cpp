#include "althing/metrics/tally.hpp"

#include <gmock/gmock.h>

namespace althing::detail {

namespace {

using ::testing::ElementsAre;

const count_map::key_type work{7, "work"};

void fill(pb::Count& count, uint64_t value) {
  count.set_job(work.first);
  count.set_name(work.second);
  count.set_value(value);
}

void fill(pb::CountBatch& batch, uint64_t session, uint64_t sequence) {
  batch.set_session(session);
  batch.set_sequence(sequence);
}

pb::MemberMetrics with_gauge(uint64_t session, std::optional<uint64_t> instance,
                             uint64_t attempt, double value) {
  pb::MemberMetrics member;
  member.set_session(session);
  auto& series = *member.add_series();
  series.set_job(7);
  series.set_name("depth");
  series.set_is_gauge(true);
  series.set_value(value);
  if (instance)
    series.set_instance(*instance);
  series.set_attempt(attempt);
  return member;
}

TEST(tally, a_batch_counts_until_it_has_landed_or_its_session_has_ended) {
  pb::MemberMetrics member;
  for (uint64_t sequence : {4U, 5U}) {
    auto& batch = *member.add_unsaved();
    fill(batch, 1, sequence);
    fill(*batch.add_counts(), sequence);
  }
  pb::SavedCounts saved;
  fill(*saved.add_totals(), 100);
  EXPECT_EQ(add_up({member}, saved)[work], 100U);
  fill(*saved.add_savers(), 1, 3);
  EXPECT_EQ(add_up({member}, saved)[work], 109U);
  saved.mutable_savers(0)->set_sequence(4);
  EXPECT_EQ(add_up({member}, saved)[work], 105U);
}

TEST(tally, of_an_instance_that_moved_during_a_pull_the_last_attempt_counts) {
  pb::SavedCounts saved;
  for (uint64_t session = 1; session <= 5; ++session)
    fill(*saved.add_savers(), session, 0);
  auto result = assemble({},
                         {with_gauge(1, 0, 20, 1), with_gauge(2, 0, 10, 2),
                          with_gauge(3, 1, 11, 4), with_gauge(4, {}, 98, 8),
                          with_gauge(5, {}, 99, 16), with_gauge(6, 2, 12, 32)},
                         saved, {});
  EXPECT_EQ(result.jobs(0).totals(0).value(), 1 + 4 + 8 + 16);
  EXPECT_EQ(result.jobs(0).series_size(), 4);
}

TEST(tally, a_total_that_dips_and_returns_makes_no_rate) {
  rate_history history;
  instant now;
  for (uint64_t total : {100U, 110U, 90U, 115U})
    history.add(now += rate_history::bucket, {{work, total}});
  EXPECT_THAT(history.rates_of(work), ElementsAre(2, 0, 1));
}

} // namespace

} // namespace althing::detail
