// Servers announce themselves with ephemeral keys. A consumer keeps a local
// copy of the list, from which a server vanishes when its session ends.

#include "demo_cluster.hpp"

using namespace std::chrono_literals;

namespace {

/// The server stays listed for as long as the result lives.
althing::scoped_session announce(const althing::client& cluster,
                                 const std::string& address) {
  auto session = must(cluster.keep_session());
  must(cluster.call(althing::put_request{.key = "/services/web/",
                                         .value = address,
                                         .type = althing::key_type::ephemeral,
                                         .session = session.get(),
                                         .sequence = true}));
  return session;
}

/// Waits until the copy is as recent as the cluster, which a consumer need not.
std::string listed(const althing::client& cluster,
                   const althing::cache& servers) {
  servers.wait_for(must(cluster.call(althing::children_request{"/"})).revision,
                   30s);
  std::string addresses;
  for (const auto& server : servers.entries())
    addresses += " " + server.value;
  std::cout << "web servers:" << addresses << '\n';
  return addresses;
}

bool run(caf::actor_system& system, const std::string& endpoint) {
  auto cluster = must(althing::client::connect(system, {{endpoint}}));
  auto servers = must(cluster.cache("/services/web"));
  auto first = announce(cluster, "alpha:80");
  auto second = announce(cluster, "beta:80");
  return listed(cluster, servers) == " alpha:80 beta:80" && first.close()
         && listed(cluster, servers) == " beta:80";
}

} // namespace

int main() {
  return with_demo_cluster(run);
}
