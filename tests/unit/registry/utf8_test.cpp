// Replicas of two releases must agree on which keys are UTF-8.

#include "althing/detail/names.hpp"

#include <gtest/gtest.h>

#include <openssl/err.h>

namespace althing::detail {

namespace {

using namespace std::string_literals;

/// Alone, and at both ends of a longer text.
void expect_utf8(bool expected, std::initializer_list<std::string> texts) {
  const std::string padding(100, 'a');
  for (const auto& text : texts)
    for (const auto& whole : {text, padding + text, text + padding})
      EXPECT_EQ(is_utf8(whole), expected) << ::testing::PrintToString(whole);
}

TEST(utf8, the_first_and_last_character_of_each_length_are_accepted) {
  expect_utf8(true, {"", "\x7F", "\xC2\x80", "\xDF\xBF", "\xE0\xA0\x80",
                     "\xEF\xBF\xBF", "\xF0\x90\x80\x80", "\xF4\x8F\xBF\xBF"});
}

TEST(utf8, nul_is_a_character_and_does_not_end_the_text) {
  expect_utf8(true, {"\0"s, "\xC3\xA5\0"s});
  expect_utf8(false, {"\0\xFF"s});
}

TEST(utf8, overlong_forms_are_refused) {
  expect_utf8(false,
              {"\xC0\x80", "\xC1\xBF", "\xE0\x9F\xBF", "\xF0\x8F\xBF\xBF"});
}

TEST(utf8, surrogates_are_refused_and_their_neighbours_are_not) {
  expect_utf8(false,
              {"\xED\xA0\x80", "\xED\xBF\xBF", "\xED\xA0\xBD\xED\xB8\x80"});
  expect_utf8(true, {"\xED\x9F\xBF", "\xEE\x80\x80"});
}

TEST(utf8, what_lies_above_the_last_code_point_is_refused) {
  expect_utf8(false,
              {"\xF4\x90\x80\x80", "\xF5\x80\x80\x80", "\xF8\x88\x80\x80\x80"});
}

TEST(utf8, a_character_that_is_cut_short_is_refused) {
  expect_utf8(false, {"\xC3", "\xE2\x82", "\xF0\x9F\x98", "\x80"});
}

TEST(utf8, a_refusal_leaves_no_error_for_tls_to_find) {
  ERR_clear_error();
  EXPECT_FALSE(is_utf8("\xFF"));
  EXPECT_EQ(ERR_peek_error(), 0UL);
}

} // namespace

} // namespace althing::detail
