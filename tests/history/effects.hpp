#pragma once

// What one operation does, given the state at one revision.

#include "history/timeline.hpp"

namespace althing::checks {

/// Whether that state would have given the operation its result. One without an
/// answer fits where its conditions hold.
bool fits(const operation& x, revision state, const timeline& states);

/// Whether the operation would make exactly the changes of that revision.
bool explains(const operation& x, revision when, const timeline& states);

/// The owner of a key that the operation may not write at that revision, or 0.
session_id foreign_owner(const operation& x, revision when,
                         const timeline& states);

} // namespace althing::checks
