#include "althing/testing/engine.hpp"

#include "althing/detail/check.hpp"
#include "althing/node/types.hpp"
#include "althing/testing/simulation.hpp"

#include <spdlog/details/null_mutex.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

namespace althing::testing {

namespace {

class forwarding_sink
  : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
public:
  using target = std::function<void(std::string_view, std::string_view)>;

  explicit forwarding_sink(target write) : write_(std::move(write)) {
  }

private:
  void sink_it_(const spdlog::details::log_msg& line) override {
    write_({line.logger_name.data(), line.logger_name.size()},
           {line.payload.data(), line.payload.size()});
  }

  void flush_() override {
  }

  target write_;
};

caf::actor_system_config&
with_types(caf::actor_system_config& config,
           const std::function<void(caf::actor_system_config&)>& configure) {
  detail::register_types(config);
  if (configure)
    configure(config);
  return config;
}

/// An exit message would wait behind others, which a dead process must not
/// handle.
void end_at_once(const caf::actor& handle) {
  auto& actor = *caf::actor_cast<caf::scheduled_actor*>(handle);
  if (!actor.getf(caf::abstract_actor::is_initialized_flag)) {
    caf::anon_send_exit(handle, caf::exit_reason::kill);
  } else if (!shim::has_ended(actor)) {
    actor.quit(caf::exit_reason::kill);
    actor.finalize();
  }
}

} // namespace

engine& engine::of(const simulation& world) {
  return world.engine();
}

engine::engine(uint64_t seed,
               const std::function<void(caf::actor_system_config&)>& configure)
  : random_(seed),
    logger_(std::make_shared<spdlog::logger>(
      "simulation",
      std::make_shared<forwarding_sink>(
        [this](auto name, auto text) { write_log(name, text); }))),
    network_(random_, [this] { return now(); }),
    system_(with_types(config_, configure)) {
  // Filling a segment of the real size would take longer than most tests.
  tuning.journal.segment_size = 256 * limits::kib;
}

// NOLINTNEXTLINE(bugprone-exception-escape): only an unknown name throws.
engine::~engine() {
  observe = nullptr;
  on_log = nullptr;
  for (const auto& [name, each] : processes_)
    kill(name);
  for (size_t steps = 0; steps < 1'000'000 && run_one_actor(); ++steps) {
  }
  for (auto& [name, each] : processes_) {
    each.running.reset();
    each.guests.clear();
  }
}

void engine::write_log(std::string_view name, std::string_view text) {
  constexpr size_t max_log_bytes = 16 * limits::mib;
  auto line = fmt::format(
    "{:10.6f} [{}] {}\n",
    std::chrono::duration<double>(now().time_since_epoch()).count(), name,
    text);
  if (log_.size() > max_log_bytes)
    log_.erase(0, log_.find('\n', max_log_bytes / 2) + 1);
  log_ += line;
  if (on_log)
    on_log(line);
}

engine::process& engine::find(const std::string& name) {
  auto found = processes_.find(name);
  if (found == processes_.end())
    throw std::invalid_argument{"the simulation has no process named " + name};
  return found->second;
}

simulated_machine& engine::machine(const std::string& name) {
  auto& own = processes_[name];
  if (!own.machine) {
    own.name = name;
    own.machine
      = std::make_unique<simulated_machine>(name, system_, random_, network_);
  }
  return *own.machine;
}

caf::error engine::launch(const std::string& name, const starter& start) {
  if (is_running(name))
    throw std::invalid_argument{name + " is running already"};
  auto& host = machine(name);
  kill(name);
  auto first = system().latest_actor_id() + 1;
  auto started = start(host);
  if (!started)
    return started.error();
  auto& own = find(name);
  own.running = std::move(*started);
  own.first = first;
  own.last = system().latest_actor_id();
  adopt(first, own);
  return {};
}

void engine::run_as(const std::string& name,
                    const std::function<void()>& action) {
  auto& own = find(name);
  auto first = system().latest_actor_id() + 1;
  action();
  adopt(first, own);
}

void engine::kill(const std::string& name) {
  auto& own = find(name);
  if (!own.running)
    return;
  for (size_t index = 0; index < system_.ready_actors(); ++index)
    meet(system_.ready(index));
  own.machine->unplug();
  own.is_paused = false;
  for (auto id = own.first; id <= own.last; ++id)
    tenants_[id].stalled_until = {};
  own.running->abort();
  for (const auto& [id, address] : std::exchange(own.guests, {}))
    if (auto guest = caf::actor_cast<caf::actor>(address))
      end_at_once(guest);
  while (!own.running->has_stopped())
    ALTHING_CHECK(run_one_actor());
}

void engine::set_paused(const std::string& name, bool is_paused) {
  find(name).is_paused = is_paused;
}

void engine::stall_an_actor(const std::string& name, timespan span) {
  const auto& own = find(name);
  tenants_.at(own.first + random_.below(own.last - own.first + 1)).stalled_until
    = *stall_ends_.insert(now() + span).first;
}

bool engine::is_running(const std::string& name) const {
  auto found = processes_.find(name);
  return found != processes_.end() && found->second.running
         && !found->second.running->has_stopped();
}

std::vector<std::string> engine::names() const {
  std::vector<std::string> all;
  all.reserve(processes_.size());
  for (const auto& [name, each] : processes_)
    all.push_back(name);
  return all;
}

const detail::assembly::pointer& engine::parts(const std::string& name) const {
  auto found = processes_.find(name);
  if (found == processes_.end() || !found->second.running)
    throw std::invalid_argument{name + " has not been started"};
  return found->second.running;
}

void engine::adopt(caf::actor_id first, process& owner) {
  auto end = system().latest_actor_id() + 1;
  if (first == end)
    return;
  tenants_.resize(end);
  for (auto id = first; id < end; ++id)
    tenants_[id].owner = &owner;
}

void engine::meet(caf::scheduled_actor& actor) {
  auto id = actor.id();
  if (id >= tenants_.size() || std::exchange(tenants_[id].is_known, true))
    return;
  if (auto* owner = tenants_[id].owner; owner != nullptr && id > owner->last)
    owner->guests[id] = actor.address();
}

bool engine::may_run(caf::actor_id id) const {
  if (id >= tenants_.size() || tenants_[id].owner == nullptr)
    return true;
  const auto& own = tenants_[id];
  return !own.owner->is_paused && !stall_ends_.contains(own.stalled_until);
}

bool engine::run_one_actor() {
  static const std::string nobody;
  auto count = system_.ready_actors();
  auto start = count < 2 ? 0 : random_.below(count);
  for (size_t step = 0; step < count; ++step) {
    auto index = (start + step) % count;
    auto& actor = system_.ready(index);
    auto id = actor.id();
    if (!may_run(id))
      continue;
    meet(actor);
    auto* owner = id < tenants_.size() ? tenants_[id].owner : nullptr;
    digest_ = digest_ * 1'099'511'628'211 + id
              + static_cast<uint64_t>(now().time_since_epoch().count());
    if (observe)
      observe(owner != nullptr ? owner->name : nobody, actor);
    auto first = system().latest_actor_id() + 1;
    system_.run_ready(index);
    if (owner != nullptr)
      adopt(first, *owner);
    return true;
  }
  return false;
}

bool engine::run_until(const std::function<bool()>& condition, timespan limit) {
  constexpr size_t max_steps_per_instant = 10'000'000;
  for (auto end = now() + std::min(limit, detail::never - now());;) {
    for (size_t steps = 0; run_one_actor(); ++steps)
      if (steps == max_steps_per_instant)
        throw std::runtime_error{"actors keep each other busy for ever"};
    if (condition())
      return true;
    if (now() >= end)
      return false;
    system_.advance_to(
      std::min({end, system_.next_timeout(), network_.next_delivery(),
                stall_ends_.empty() ? end : *stall_ends_.begin()}));
    stall_ends_.erase(stall_ends_.begin(), stall_ends_.upper_bound(now()));
    network_.deliver_due();
  }
}

} // namespace althing::testing
