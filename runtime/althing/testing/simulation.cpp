#include "althing/testing/simulation.hpp"

#include "althing/detail/check.hpp"

#include <spdlog/sinks/ostream_sink.h>

namespace althing::testing {

namespace {

caf::actor_system_config& with_types(caf::actor_system_config& config) {
  detail::register_types(config);
  return config;
}

} // namespace

simulation::simulation(uint64_t seed)
  : random_(seed),
    logger_(std::make_shared<spdlog::logger>(
      "simulation", std::make_shared<spdlog::sinks::ostream_sink_st>(log_))),
    network_(random_, [this] { return now(); }), system_(with_types(config_)) {
  logger_->set_pattern("[%n] %v");
}

simulation::~simulation() {
  for (const auto& [name, each] : processes_)
    if (each.running)
      kill(name);
  while (run_one_actor()) {
  }
  for (auto& [name, each] : processes_)
    each.running.reset();
}

std::string simulation::address_of(const std::string& name) {
  return name + ":7400";
}

template <class Start>
caf::error simulation::launch(const std::string& name, Start start) {
  ALTHING_CHECK(!is_running(name));
  auto first = system().latest_actor_id() + 1;
  auto started = start(machine(name));
  if (!started)
    return started.error();
  auto& own = processes_.at(name);
  own.running = std::move(*started);
  own.failure = {};
  adopt(first, name);
  return {};
}

caf::error simulation::start(node_options options) {
  auto name = options.name;
  if (options.listen == node_options{}.listen)
    options.listen = address_of(name);
  options.data_dir = "memory";
  options.logger = logger_;
  options.on_failure = [this, name](const caf::error& reason) {
    processes_.at(name).failure = reason;
  };
  processes_[name].options = std::move(options);
  return restart(name);
}

caf::error simulation::restart(const std::string& name) {
  return launch(name, [this, &name](simulated_machine& on) {
    return detail::assembly::start_node(on, processes_.at(name).options,
                                        tuning);
  });
}

caf::error simulation::start_client(const std::string& name,
                                    const std::vector<std::string>& nodes) {
  std::vector<std::string> endpoints(nodes.size());
  std::transform(nodes.begin(), nodes.end(), endpoints.begin(), address_of);
  return launch(name, [this, &endpoints](simulated_machine& on) {
    return detail::assembly::start_client(
      on, {.endpoints = endpoints, .logger = logger_});
  });
}

void simulation::stop(const std::string& name) {
  processes_.at(name).running->begin_stop();
}

void simulation::kill(const std::string& name) {
  auto& own = processes_.at(name);
  own.machine->unplug();
  own.running->abort();
  resume(name);
  while (!own.running->has_stopped())
    ALTHING_CHECK(run_one_actor());
}

void simulation::power_off(const std::string& name) {
  kill(name);
  machine(name).disk.lose_power(random_);
}

void simulation::pause(const std::string& name) {
  paused_.insert(name);
}

void simulation::resume(const std::string& name) {
  paused_.erase(name);
}

void simulation::isolate(const std::string& name) {
  for (const auto& [other, unused] : processes_) {
    network_.cut(name, other);
    network_.cut(other, name);
  }
}

bool simulation::is_running(const std::string& name) const {
  auto found = processes_.find(name);
  return found != processes_.end() && found->second.running
         && !found->second.running->has_stopped();
}

const caf::error& simulation::failure_of(const std::string& name) const {
  return processes_.at(name).failure;
}

const detail::assembly& simulation::operator[](const std::string& name) const {
  return *processes_.at(name).running;
}

simulated_machine& simulation::machine(const std::string& name) {
  auto& own = processes_[name].machine;
  if (!own)
    own = std::make_unique<simulated_machine>(name, system_, random_, network_);
  return *own;
}

void simulation::adopt(caf::actor_id first, const std::string& name) {
  for (auto id = first; id <= system().latest_actor_id(); ++id)
    owners_[id] = name;
}

bool simulation::run_one_actor() {
  auto count = system_.ready_actors();
  auto start = count == 0 ? 0 : random_.below(count);
  for (size_t step = 0; step < count; ++step) {
    auto index = (start + step) % count;
    auto owner = owners_.find(system_.id_of_ready(index));
    if (owner != owners_.end() && paused_.contains(owner->second))
      continue;
    auto first = system().latest_actor_id() + 1;
    system_.run_ready(index);
    if (owner != owners_.end())
      adopt(first, owner->second);
    return true;
  }
  return false;
}

void simulation::run_for(timespan span) {
  run_until([] { return false; }, span);
}

bool simulation::run_until(const std::function<bool()>& condition,
                           timespan limit) {
  constexpr size_t max_steps_per_instant = 10'000'000;
  for (auto end = now() + limit;;) {
    for (size_t steps = 0; run_one_actor(); ++steps)
      ALTHING_CHECK(steps < max_steps_per_instant);
    if (condition())
      return true;
    if (now() >= end)
      return false;
    system_.advance_to(
      std::min({end, system_.next_timeout(), network_.next_delivery()}));
    network_.deliver_due();
  }
}

} // namespace althing::testing
