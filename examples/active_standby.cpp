// Two server actors stand for election. One is active, and when it ends, the
// other takes over.

#include "demo_cluster.hpp"

#include <caf/event_based_actor.hpp>

using namespace std::chrono_literals;

namespace {

caf::behavior server(caf::event_based_actor* self,
                     const althing::registry_actor& registry,
                     const std::string& name) {
  self->request(registry, 10s, althing::campaign_request{"primary", name})
    .then([](althing::empty_result) {});
  return {
    [=](const althing::elected& news) {
      // With the fence, this write fails if the server was replaced meanwhile.
      self
        ->request(registry, 10s,
                  althing::put_request{.key = "/served-by",
                                       .value = name,
                                       .fence = news.grant.fence()})
        .then([](const althing::put_result&) {},
              [](const caf::error& error) {
                std::cerr << althing::describe(error) << '\n';
              });
    },
    [name](const althing::stand_by&) { std::cout << name << " stands by\n"; },
  };
}

bool run(caf::actor_system& system, const std::string& endpoint) {
  auto cluster = must(althing::client::connect(system, {{endpoint}}));
  auto served = must(cluster.watch({"/served-by"}));
  std::map<std::string, caf::actor> servers;
  for (const auto* name : {"alpha", "beta"})
    servers[name] = system.spawn(server, cluster.registry(), std::string{name});
  while (!servers.empty()) {
    auto active = must(served.next(30s)).events.back().entry.value;
    std::cout << active << " is active, and now crashes\n";
    caf::anon_send_exit(servers.at(active), caf::exit_reason::kill);
    servers.erase(active);
  }
  return true;
}

} // namespace

int main() {
  return with_demo_cluster(run);
}
