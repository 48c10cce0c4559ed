// Starts a voter and a worker inside one actor system. An actor claims a key
// through the worker, and a rival is told who owns it.

#include "demo_cluster.hpp"

#include <caf/event_based_actor.hpp>
#include <caf/scoped_actor.hpp>

using namespace std::chrono_literals;

namespace {

void claim(caf::event_based_actor* self,
           const althing::registry_actor& registry, const std::string& name) {
  auto fail = [self](const caf::error& error) { self->quit(error); };
  self->request(registry, 10s, althing::open_session_request{})
    .then(
      [=](const althing::session& session) {
        self
          ->request(registry, 10s,
                    althing::put_request{.key = "/printer",
                                         .value = name,
                                         .type = althing::key_type::ephemeral,
                                         .session = session})
          .then(
            [name](const althing::put_result& put) {
              std::cout << name << " owns " << put.key << '\n';
            },
            fail);
      },
      fail);
}

/// Runs `claim` as an actor, and returns how it ended.
caf::error run_claim(caf::actor_system& system, const althing::node& node,
                     const std::string& name) {
  caf::scoped_actor self{system};
  self->spawn<caf::monitored>(claim, node.registry(), name);
  caf::error outcome;
  self->receive([&](const caf::down_msg& down) { outcome = down.reason; });
  return outcome;
}

bool run(caf::actor_system& system, const std::string& endpoint) {
  auto worker = must(althing::node::start(
    system, {.name = "worker", .listen = "127.0.0.1:0", .join = {endpoint}}));
  if (run_claim(system, worker, "alice"))
    return false;
  return althing::match(
    run_claim(system, worker, "bob"),
    [](althing::not_owner_atom, const althing::not_owner_details& details) {
      std::cout << "bob is refused: session " << details.owner.value << " owns "
                << details.key << '\n';
    });
}

} // namespace

int main() {
  return with_demo_cluster(run);
}
