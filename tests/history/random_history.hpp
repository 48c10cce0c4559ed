#pragma once

#include "althing/testing/seeded_random.hpp"

#include "history/history.hpp"

namespace althing::checks {

/// Made by the sequential model, on so few keys that operations often meet.
history correct_history(testing::seeded_random& random, int steps);

/// Changes one detail, which may or may not make the history wrong.
void distort(history& run, testing::seeded_random& random);

} // namespace althing::checks
