#include "althing/registry/modules/level_rules.hpp"

#include <fmt/core.h>

namespace althing::detail {

void raise_level(registry_state& state, cluster_level to) {
  if (to <= state.level)
    return;
  if (to > newest_level)
    throw fatal_error{
      fmt::format("the cluster is at level {}, and release {} supports only "
                  "level {}; install a newer release",
                  to.value, own_release(), newest_level.value)};
  state.level = to;
  state.retries.weigh_by_formula();
  state.idempotency.weigh_by_formula();
}

void upgrade(registry_state& state, const pb::Upgrade& request,
             pb::Reply& reply) {
  raise_level(state, cluster_level{request.level()});
  reply.mutable_upgraded()->set_level(state.level.value);
}

void require_understood(const registry_state& state, schema type,
                        std::string_view bytes) {
  if (!state.level)
    return;
  if (auto found = needs_of(type, bytes);
      found.level > state.level || found.has_unknown_value)
    throw fatal_error{fmt::format(
      "{} holds something from a newer release than {}; install that release",
      type == schema::snapshot_part ? "a snapshot" : "the journal",
      own_release())};
}

} // namespace althing::detail
