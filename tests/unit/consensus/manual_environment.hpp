#pragma once

#include "althing/detail/check.hpp"
#include "althing/detail/environment.hpp"
#include "althing/testing/seeded_random.hpp"

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>

namespace althing::detail {

class manual_environment : public environment {
public:
  instant now() override {
    return time;
  }

  uint64_t random() override {
    return chance.next();
  }

  instant time{1h};
  althing::testing::seeded_random chance{1};
};

/// Expects a `fatal_error` whose message holds all the phrases.
template <class Action>
::testing::AssertionResult
stops_with(Action action, std::initializer_list<std::string> phrases) {
  try {
    action();
  } catch (const fatal_error& failure) {
    std::string message = failure.what();
    for (const auto& phrase : phrases)
      if (message.find(phrase) == std::string::npos)
        return ::testing::AssertionFailure()
               << "'" << message << "' lacks '" << phrase << "'";
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "it did not stop";
}

} // namespace althing::detail
