// Provokes four refusals on a live cluster. Each names the rightful party,
// which is all that it takes to recover.

#include "demo_cluster.hpp"

#include <caf/event_based_actor.hpp>
#include <caf/scoped_actor.hpp>

namespace {

/// Prints the refusal. Any other outcome ends the example.
template <class Details, class Result>
Details refusal(const caf::expected<Result>& outcome) {
  if (outcome)
    throw std::runtime_error{"a request that should fail has succeeded"};
  auto details = althing::details_of<Details>(outcome.error());
  if (!details)
    throw std::runtime_error{althing::describe(outcome.error())};
  std::cout << althing::describe(outcome.error()) << '\n';
  return *details;
}

althing::client client_of(caf::actor_system& system,
                          const std::optional<althing::node_address>& leader) {
  if (!leader)
    throw std::runtime_error{"the refusal names no leader"};
  return must(althing::client::connect(system, {{leader->address}}));
}

althing::job_id write_to_a_worker(caf::actor_system& system,
                                  const althing::node& worker) {
  // By default the worker would forward it, and nobody would notice.
  althing::put_job_request put{.spec = {.path = "tour", .type = "guide"},
                               .options = {.forward = false}};
  auto refused
    = refusal<althing::not_leader_details>(worker.client().call(put));
  auto job = must(client_of(system, refused.leader).call(put));
  std::cout << "  the leader takes it, as version " << job.version << '\n';
  return job.id;
}

void pull_metrics(caf::actor_system& system, const althing::node& worker,
                  althing::job_id job) {
  auto visits = worker.metrics(job).counter("visits");
  visits.add(3);

  auto outsider
    = must(althing::client::connect(system, {{worker.address().address}}));
  refusal<althing::not_a_member_details>(
    outsider.call(althing::pull_request{.member = "worker", .direct = true}));
  auto totals = must(outsider.call(althing::metrics_request{{job}}));
  std::cout << "  but anyone may have the leader collect: "
            << totals.jobs.at(0).totals.at("visits") << " visits\n";

  // Being a member is not enough either.
  althing::pull_request pull{.member = "worker"};
  auto refused
    = refusal<althing::caller_not_leader_details>(worker.client().call(pull));
  auto pulled = must(client_of(system, refused.leader).call(pull));
  std::cout << "  the leader may pull: " << pulled.series.at(0).value
            << " visits\n";
}

void take_a_name(caf::actor_system& system, const althing::node& worker) {
  caf::scoped_actor first{system};
  caf::scoped_actor second{system};
  althing::register_request by_first{"printer", caf::actor{first}};
  althing::register_request by_second{"printer", caf::actor{second}};
  must(ask(system, worker.names(), by_first));
  auto refused = refusal<althing::not_owner_details>(
    ask(system, worker.names(), by_second));
  must(ask(system, worker.names(),
           althing::unregister_request{refused.key, by_first.actor}));
  auto taken = must(ask(system, worker.names(), by_second));
  std::cout << "  once its owner lets go, " << taken.name << " is free\n";
}

bool run(caf::actor_system& system, const std::string& endpoint) {
  auto worker = must(althing::node::start(
    system, {.name = "worker", .listen = "127.0.0.1:0", .join = {endpoint}}));
  must(ask(system, worker.membership(), althing::joined_request{}));
  pull_metrics(system, worker, write_to_a_worker(system, worker));
  take_a_name(system, worker);
  return true;
}

} // namespace

int main() {
  return with_demo_cluster(run);
}
