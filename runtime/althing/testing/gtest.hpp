#pragma once

#include "althing/testing/simulation.hpp"

#include <gtest/gtest.h>

#include <iostream>

namespace althing::testing {

/// A GoogleTest fixture that runs each test once for each seed. After a failure
/// it prints the log, and how to replay it.
class simulation_test : public ::testing::TestWithParam<uint64_t> {
protected:
  explicit simulation_test(
    const std::function<void(caf::actor_system_config&)>& configure = {})
    : world(GetParam(), configure) {
  }

  ~simulation_test() override {
    if (HasFailure())
      std::cerr << world.log()
                << "Replay this with ALTHING_SEED=" << world.seed() << '\n';
  }

  simulation world;
};

} // namespace althing::testing

/// Declares that the tests of a fixture run with so many seeds.
#define ALTHING_RUN_WITH_SEEDS(fixture, count)                                 \
  INSTANTIATE_TEST_SUITE_P(                                                    \
    seed, fixture,                                                             \
    ::testing::ValuesIn(::althing::testing::seeds_to_run(count)),              \
    ::testing::PrintToStringParamName())
