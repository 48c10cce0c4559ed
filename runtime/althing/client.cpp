#include "althing/client.hpp"

#include "althing/blocking/client_core.hpp"
#include "althing/coordination/lock_claim.hpp"
#include "althing/host/system_platform.hpp"
#include "althing/node/types.hpp"

namespace althing {

using namespace detail;

namespace {

void acquire(caller& registry, task_store& tasks, uint64_t id,
             pb::Request request, const caller::reply_handler& fill) {
  auto decided = [&tasks, id, fill](pb::Reply& reply) {
    fill(reply);
    tasks.erase(id);
  };
  tasks[id] = lock_claim::start(registry, std::move(request),
                                lock_claim::handlers{decided});
}

void start(client_core& core, pb::Request&& wanted,
           caller::reply_handler on_reply) {
  auto id
    = wanted.has_acquire() ? core.parts().context().new_link_id().value : 0;
  core.post([id, request = std::move(wanted), fill = std::move(on_reply)](
              caller& registry, task_store& tasks) mutable {
    if (request.has_acquire())
      acquire(registry, tasks, id, std::move(request), fill);
    else
      registry.call(std::move(request), std::move(fill));
  });
}

} // namespace

caf::expected<client> client::connect(caf::actor_system& system,
                                      client_options options) {
  if (auto refused = check_types(system))
    return refused;
  system_platform machine{system, placement::io_thread};
  auto parts = assembly::start_client(machine, std::move(options));
  if (!parts)
    return std::move(parts.error());
  return client{std::make_shared<client_core>(std::move(*parts), true)};
}

registry_actor client::registry() const {
  return core_->parts().actors().facade;
}

locator client::locator() const {
  return core_->parts().locator();
}

caf::expected<void> client::wait_for_connection(timespan timeout) const {
  return without_result(call(ready_request{timeout}));
}

template <plain_request Request>
void client::submit(Request request, receiver<Request> receive) const {
  if constexpr (std::is_same_v<Request, acquire_request>) {
    if (request.tied) {
      receive(to_caf_error(reject::invalid_argument(
        "tied", "is for actors; a thread uses scoped_session::lock")));
      return;
    }
  }
  start(*core_, to_pb(std::move(request)),
        reply_slot<typename Request::result>::make(std::move(receive)));
}

#define ALTHING_SUBMIT(request)                                                \
  template void client::submit(request, receiver<request>) const;

ALTHING_REQUESTS(ALTHING_SUBMIT, ALTHING_LEFT_OUT)

} // namespace althing
