#include "history/checks.hpp"

namespace althing::checks {

void check(const history& run) {
  timeline states{run.changes};
  auto applied = attribute_changes(run, states);
  check_linearizable(run, states, applied);
  check_fences(run, applied);
  check_watches(run, states);
}

} // namespace althing::checks
