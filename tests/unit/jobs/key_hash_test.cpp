#include "althing/mail/key_hash.hpp"

#include <gmock/gmock.h>

namespace althing::detail {

namespace {

TEST(key_hash, keys_lead_to_the_same_indexes_in_every_release) {
  EXPECT_EQ(hash_of_key(""), 0x2d06800538d394c2U);
  EXPECT_EQ(hash_of_key("a"), 0xe6c632b61e964e1fU);
  std::vector<uint64_t> indexes;
  for (const auto* key : {"", "a", "user/17"})
    for (uint64_t count : {1U, 3U, 10U, 10'000U})
      indexes.push_back(index_for(hash_of_key(key), count));
  EXPECT_THAT(indexes, ::testing::ElementsAre(0, 1, 7, 9909, 0, 2, 9, 5637, 0,
                                              2, 5, 432));
}

TEST(key_hash, one_more_index_moves_only_the_keys_that_go_to_it) {
  for (auto key = 0; key < 1'000; ++key) {
    auto hash = hash_of_key(std::to_string(key));
    for (uint64_t count = 1; count < 50; ++count)
      ASSERT_THAT(index_for(hash, count + 1),
                  ::testing::AnyOf(index_for(hash, count), count));
  }
}

TEST(key_hash, keys_spread_evenly) {
  std::vector<double> counts(10);
  for (auto key = 0; key < 100'000; ++key)
    ++counts.at(index_for(hash_of_key(std::to_string(key)), counts.size()));
  EXPECT_THAT(counts, ::testing::Each(::testing::DoubleNear(10'000, 400)));
}

} // namespace

} // namespace althing::detail
