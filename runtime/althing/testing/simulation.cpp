// Starting processes, and letting time pass.

#include "althing/detail/caf_error.hpp"
#include "althing/mail/router_inbox.hpp"
#include "althing/testing/simulation_state.hpp"

namespace althing::testing {

using namespace std::chrono_literals;

namespace {

class answer_collector : public shim::inline_actor {
public:
  using answer_table = std::map<uint64_t, std::optional<caf::message>>;

  answer_collector(caf::actor_config& config,
                   std::shared_ptr<answer_table> answers)
    : inline_actor(config), answers_(std::move(answers)) {
  }

private:
  void receive(caf::strong_actor_ptr, caf::message_id id,
               caf::message content) override {
    auto awaited = answers_->find(id.request_id().integer_value());
    if (id.is_response() && awaited != answers_->end())
      awaited->second = std::move(content);
  }

  std::shared_ptr<answer_table> answers_;
};

void require(const std::string& name, const caf::error& failure) {
  if (failure)
    throw std::runtime_error{name + " has not joined: " + describe(failure)};
}

} // namespace

simulation::simulation(
  uint64_t seed,
  const std::function<void(caf::actor_system_config&)>& configure)
  : state_(std::make_unique<state>(seed, configure)) {
  state_->asker
    = detail::make_inline_actor<answer_collector>(system(), state_->answers);
}

// NOLINTNEXTLINE(bugprone-exception-escape): only an unknown name throws.
simulation::~simulation() {
  engine().observe = nullptr;
  engine().on_log = nullptr;
  // A node that still ran would block in its destructor.
  for (const auto& name : engine().names())
    engine().kill(name);
}

std::string simulation::address_of(const std::string& name) {
  return name + ":7400";
}

std::vector<std::string> simulation::found(size_t voters, const program& main,
                                           node_options options) {
  std::vector<std::string> names;
  for (size_t number = 1; number <= voters; ++number) {
    names.push_back(fmt::format("n{}", number));
    options.voters[names.back()] = address_of(names.back());
  }
  for (const auto& name : names) {
    options.name = name;
    require(name, start(options, main));
  }
  for (const auto& name : names)
    await_joined(name);
  return names;
}

void simulation::add_worker(const std::string& name, const program& main,
                            node_options options) {
  options.name = name;
  if (options.join.empty())
    for (const auto& [other, each] : state_->processes)
      if (each.main && is_running(other))
        options.join.push_back(each.node->address().address);
  if (options.join.empty())
    throw std::invalid_argument{"no node is running that " + name
                                + " could join"};
  require(name, start(std::move(options), main));
  await_joined(name);
}

void simulation::await_joined(const std::string& name) {
  if (auto joined = ask<member>(node(name).membership(), joined_request{60s});
      !joined)
    require(name, failure_of(name) ? failure_of(name) : joined.error());
}

caf::error simulation::start(node_options options, program main) {
  auto name = options.name;
  if (is_running(name))
    throw std::invalid_argument{name + " is running already"};
  auto& own = state_->processes[name];
  if (options.listen == node_options{}.listen)
    options.listen = address_of(name);
  if (options.journal == journal_kind::raft)
    options.data_dir = "memory";
  if (!options.logger)
    options.logger = engine().logger();
  options.on_failure
    = [this, name, &own, tell = options.on_failure](const caf::error& reason) {
        state_->note("{} has failed: {}", name, describe(reason));
        own.failure = reason;
        if (tell)
          tell(reason);
      };
  own.main = main ? std::move(main) : [](const althing::node&) {};
  own.start = [this, options = std::move(options)](simulated_machine& on) {
    return detail::assembly::start_node(on, options, engine().tuning);
  };
  return restart(name);
}

caf::error simulation::start_client(const std::string& name,
                                    const std::vector<std::string>& nodes) {
  if (is_running(name))
    throw std::invalid_argument{name + " is running already"};
  client_options options{{}, engine().logger()};
  for (const auto& each : nodes)
    options.endpoints.push_back(address_of(each));
  auto& own = state_->processes[name];
  own.main = nullptr;
  own.start = [options](simulated_machine& on) {
    return detail::assembly::start_client(on, options);
  };
  return restart(name);
}

caf::error simulation::restart(const std::string& name) {
  auto found = state_->processes.find(name);
  if (found == state_->processes.end())
    throw std::invalid_argument{name + " has not been started"};
  auto& own = found->second;
  state_->note("start {}", name);
  if (auto refused = engine().launch(name, own.start)) {
    state_->note("{} cannot start: {}", name, describe(refused));
    return refused;
  }
  if (!std::exchange(own.was_started, true))
    state_->machine(name).wall_offset += state_->skipped;
  own.failure = {};
  own.node.reset();
  if (own.main) {
    own.node = althing::node{engine().parts(name)};
    run_as(name, [&own] { own.main(*own.node); });
  }
  return {};
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the run.
void simulation::run_as(const std::string& name,
                        const std::function<void()>& action) {
  engine().run_as(name, action);
}

void simulation::run_for(timespan span) {
  run_until([] { return false; }, span);
}

void simulation::skip(timespan span) {
  if (span < timespan::zero() || span > max_clock_shift)
    throw std::invalid_argument{"the span must be from 0 to ten years"};
  state_->skipped += span;
  for (const auto& [name, each] : state_->processes)
    if (each.was_started)
      shift_wall_clock(name, span);
  run_for(2s);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the run.
bool simulation::run_until(const std::function<bool()>& condition,
                           timespan limit) {
  return engine().run_until(condition, limit);
}

caf::expected<caf::message> simulation::exchange(const caf::actor& to,
                                                 caf::message request) {
  if (!to)
    throw std::invalid_argument{"the handle is null"};
  auto id = caf::make_message_id(++state_->last_request);
  auto& answers = *state_->answers;
  auto awaited = answers.try_emplace(id.request_id().integer_value()).first;
  shim::enqueue(caf::actor_cast<caf::strong_actor_ptr>(to),
                caf::actor_cast<caf::strong_actor_ptr>(state_->asker), id,
                std::move(request));
  run_until([awaited] { return awaited->second.has_value(); }, 2min);
  auto answer = std::move(answers.extract(awaited).mapped());
  if (!answer)
    return detail::to_caf_error(detail::reject::with(errc::timeout));
  if (answer->match_elements<caf::error>())
    return answer->get_as<caf::error>(0);
  return std::move(*answer);
}

std::string simulation::await_leader() {
  for (auto end = now() + 60s; now() < end; run_for(10ms)) {
    for (const auto& [name, each] : state_->processes) {
      if (!each.node || !is_running(name) || engine().is_paused(name)
          || engine().parts(name)->context().role != pb::VOTER)
        continue;
      if (ask<leadership>(each.node->leader(), confirm_leader_request{}))
        return name;
    }
  }
  throw std::runtime_error{"no voter has come to lead within a minute"};
}

std::chrono::steady_clock::time_point simulation::now() const {
  return engine().now();
}

const node& simulation::node(const std::string& name) const {
  auto found = state_->processes.find(name);
  if (found == state_->processes.end() || !found->second.node)
    throw std::invalid_argument{"no node named " + name + " has been started"};
  return *found->second.node;
}

registry_actor simulation::registry(const std::string& name) const {
  return engine().parts(name)->actors().facade;
}

locator simulation::locator(const std::string& name) const {
  return engine().parts(name)->locator();
}

std::string simulation::any_node() const {
  for (const auto& [name, each] : state_->processes)
    if (each.node && is_running(name) && !engine().is_paused(name))
      return name;
  throw std::invalid_argument{"no node is running"};
}

bool simulation::is_running(const std::string& name) const {
  return engine().is_running(name);
}

caf::error simulation::failure_of(const std::string& name) const {
  engine().parts(name);
  return state_->processes.at(name).failure;
}

caf::actor_system& simulation::system() const {
  return engine().system();
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the run.
uint64_t simulation::random(uint64_t bound) {
  if (bound == 0)
    throw std::invalid_argument{"the bound must be above 0"};
  return engine().random().below(bound);
}

uint64_t simulation::seed() const {
  return state_->seed;
}

const std::string& simulation::log() const {
  return engine().log();
}

engine& simulation::engine() const {
  return state_->inside;
}

} // namespace althing::testing
