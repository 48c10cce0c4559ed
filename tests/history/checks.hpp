#pragma once

// Each of these throws a `violation` for the first thing that is wrong, and a
// `std::logic_error` if the history breaks the rules for recording one.

#include "history/timeline.hpp"
#include "history/violation.hpp"

namespace althing::checks {

/// Runs all the checks below.
void check(const history& run);

/// The revision at which each operation that changed a key did so.
using attribution = std::map<const operation*, revision>;

/// Each change stems from one operation or from the end of a session. Each
/// acknowledged write is there once, and no refused one is.
attribution attribute_changes(const history& run, const timeline& states);

/// For some revisions, when the first answer came that stands on one so high.
using progress = std::map<revision, timespan>;

/// The changes claim an order. This verifies that every operation fits into it
/// with the result that it got, and that the order respects real time. That is
/// a proof of linearizability, so no search among orders is needed.
progress check_linearizable(const history& run, const timeline& states,
                            const attribution& applied);

/// Tenures exclude each other, and a write lands only during that of its token.
void check_fences(const history& run, const attribution& applied);

/// Each watch got exactly the changes that it covers, in whole revisions.
void check_watches(const history& run, const timeline& states);

} // namespace althing::checks
