#pragma once

#include <cstddef>
#include <vector>

namespace althing::detail {

struct holding {
  /// A position in the loads.
  size_t member = 0;
  size_t count = 0;
};

/// Instances that the same members can host, and how many each of those has.
using share = std::vector<holding>;

/// Makes the loads as even as the shares allow, with the fewest moves, or comes
/// `max_steps` closer to that. The loads may include instances that cannot
/// move.
std::vector<share> even_out(std::vector<size_t> loads,
                            const std::vector<share>& before, size_t max_steps);

} // namespace althing::detail
