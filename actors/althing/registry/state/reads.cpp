#include "althing/registry/state/reads.hpp"

#include "althing/requests/operations.hpp"

namespace althing::detail {

pb::Reply answer_read(const registry_state& state, const pb::Request& request,
                      environment& env) {
  auto* rule = operation_of(request).how.read;
  ALTHING_CHECK(rule != nullptr);
  pb::Reply reply;
  if (auto refused = rule({state, request, env, reply}))
    *reply.mutable_error() = std::move(*refused);
  reply.set_revision(state.revision.value);
  return reply;
}

} // namespace althing::detail
