#include "althing/node/types.hpp"

#include "althing/node/protocol.hpp"
#include "althing/protobuf.hpp"
#include "althing/shim/system.hpp"

#include <fmt/core.h>

namespace althing::detail {

static_assert(caf::id_block::althing_errors::end
              <= caf::id_block::althing_types::begin);
static_assert(caf::id_block::althing_types::end
              <= caf::id_block::althing_names::begin);
static_assert(caf::id_block::althing_local::end <= ALTHING_FIRST_TYPE_ID + 400);

// On CAF 0.17.6, a type without an id would fail only on a published handle.
#define ALTHING_HAS_IDS(request)                                               \
  static_assert(caf::type_id<request>::value != 0                              \
                && caf::type_id<request::result>::value != 0);
ALTHING_REQUESTS(ALTHING_HAS_IDS, ALTHING_HAS_IDS)
#undef ALTHING_HAS_IDS

void register_types(caf::actor_system_config& config) {
  shim::register_types<caf::id_block::althing_errors>(config);
  shim::register_types<caf::id_block::althing_types>(config);
  shim::register_local_types<caf::id_block::althing_names>();
  shim::register_local_types<caf::id_block::althing_local>();
  for (auto* add_block : protobuf_blocks())
    add_block(config);
}

caf::error check_types(caf::actor_system& system) {
  if (shim::has_types<caf::id_block::althing_errors>(system)
      && shim::has_types<caf::id_block::althing_types>(system)
      && shim::has_local_types<caf::id_block::althing_names>()
      && shim::has_local_types<caf::id_block::althing_local>())
    return {};
  return caf::make_error(
    caf::sec::runtime_error,
    fmt::format("Althing's types are not registered: call althing::configure "
                "before the actor system is created, and leave it the 400 type "
                "ids from ALTHING_FIRST_TYPE_ID, which is {}",
                ALTHING_FIRST_TYPE_ID));
}

} // namespace althing::detail
