// A host publishes a client's handle with CAF's own `publish`. A plain CAF
// program, here a second actor system, gets results and typed errors through
// it.

#include "demo_cluster.hpp"

#include <caf/io/all.hpp>

namespace {

bool use_from_elsewhere(uint16_t port) {
  caf::actor_system_config config;
  althing::configure(config);
  caf::actor_system system{config};
  auto registry = must(system.middleman().remote_actor<althing::registry_actor>(
    "127.0.0.1", port));
  must(ask(system, registry, althing::put_request{"/a", "1"}));
  auto refused = ask(system, registry, althing::get_request{"/b"});
  std::cout << althing::describe(refused.error()) << '\n';
  return althing::code_of(refused.error()) == althing::errc::not_found;
}

bool run(caf::actor_system& system, const std::string& endpoint) {
  auto node = must(althing::node::start(
    system, {.name = "host", .listen = "127.0.0.1:0", .join = {endpoint}}));
  auto port = system.middleman().publish(node.client_handle(), 0, "127.0.0.1");
  return use_from_elsewhere(must(port));
}

} // namespace

int main() {
  return with_demo_cluster(run);
}
