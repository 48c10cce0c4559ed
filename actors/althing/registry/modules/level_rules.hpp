#pragma once

// The level of the state machine.

#include "althing/detail/levels.hpp"
#include "althing/registry/state/state.hpp"

namespace althing::detail {

/// Never lowers it. A level above `newest_level` is a `fatal_error`.
void raise_level(registry_state& state, cluster_level to);

void upgrade(registry_state& state, const pb::Upgrade& request,
             pb::Reply& reply);

/// From level 1, a voter stops at anything that it does not know, because to
/// skip it would be to diverge. At level 0 it must skip what 0.1.0 skips.
void require_understood(const registry_state& state, schema type,
                        std::string_view bytes);

} // namespace althing::detail
