// From a job's submission until the registry has its 10,000 instances running
// on 20 workers. The workers and one voter share this process, and talk over
// loopback sockets; the journal is on disk.

#include "bench.hpp"

#include <caf/event_based_actor.hpp>

#include <thread>

namespace althing::bench {

namespace {

constexpr uint64_t instances = 10'000;
constexpr int worker_count = 20;
constexpr int rounds = 5;

caf::actor spawn_idler(const instance_context& context) {
  return context.system.spawn(
    [](int32_t own) -> caf::behavior {
      return {[own](int32_t x) { return x + own; }};
    },
    0);
}

template <class Condition>
void await(Condition holds) {
  for (auto start = std::chrono::steady_clock::now(); !holds();) {
    if (seconds_since(start) > 60)
      throw std::runtime_error{"the cluster has not settled in a minute"};
    std::this_thread::sleep_for(10ms);
  }
}

void run(caf::actor_system_config& config, const std::string& directory) {
  caf::actor_system system{config};
  auto options = quiet_node("voter");
  options.data_dir = directory;
  auto voter = must(node::start(system, options));
  std::vector<node> workers;
  for (auto number = 0; number < worker_count; ++number) {
    options = quiet_node(fmt::format("w{}", number));
    options.join = {voter.address().address};
    options.job_types["idler"] = spawn_idler;
    workers.push_back(must(node::start(system, options)));
    ask(system, workers.back().membership(), joined_request{30s});
  }
  auto registry = voter.registry();
  std::vector<double> times;
  for (auto round = 0; round < rounds; ++round) {
    auto start = std::chrono::steady_clock::now();
    ask(system, registry, put_job_request{{"idlers", "idler", instances}});
    await([&] {
      return ask(system, registry, jobs_request{}).jobs.at(0).running
             == instances;
    });
    times.push_back(seconds_since(start));
    ask(system, registry, delete_job_request{"idlers"});
    await([&] {
      auto loads = ask(system, registry, loads_request{}).loads;
      return std::all_of(loads.begin(), loads.end(),
                         [](const auto& x) { return x.instances == 0; });
    });
  }
  fmt::print("{} instances on {} workers: {:.2f} s (median of {:.2f})\n",
             instances, worker_count, median(times), fmt::join(times, ", "));
}

} // namespace

} // namespace althing::bench

int main(int argc, char** argv) {
  return althing::bench::run_benchmark(argc, argv, althing::bench::run);
}
