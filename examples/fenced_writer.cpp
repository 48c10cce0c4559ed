// A writer takes a lock and pauses for longer than its session lives. When it
// wakes it still believes that it holds the lock, and only the fence stops it.

#include "demo_cluster.hpp"

using namespace std::chrono_literals;

namespace {

bool run(caf::actor_system& system, const std::string& endpoint) {
  auto cluster = must(althing::client::connect(system, {{endpoint}}));

  // Nothing renews this session, just as if its process were paused.
  auto sleeper = must(cluster.call(althing::open_session_request{2s}));
  auto outdated
    = must(cluster.call(althing::acquire_request{"ledger", sleeper}));
  std::cout << "the sleeper has token " << outdated.token.value << '\n';

  auto session = must(cluster.keep_session());
  auto lock = must(session.lock("ledger", {.wait = 30s}));
  std::cout << "its successor has token " << lock.grant().token.value << '\n';
  must(cluster.call(althing::put_request{
    .key = "/ledger", .value = "by the successor", .fence = lock.fence()}));

  auto late = cluster.call(althing::put_request{
    .key = "/ledger", .value = "by the sleeper", .fence = outdated.fence()});
  if (late)
    return false;
  std::cout << "the sleeper wakes: " << althing::describe(late.error()) << '\n';
  return althing::code_of(late.error()) == althing::errc::fenced
         && must(cluster.get("/ledger")).value == "by the successor";
}

} // namespace

int main() {
  return with_demo_cluster(run);
}
