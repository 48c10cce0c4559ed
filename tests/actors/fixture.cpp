#include "actors/fixture.hpp"

namespace althing::testing {

namespace {

class agent_actor : public caf::event_based_actor {
public:
  agent_actor(caf::actor_config& config, std::shared_ptr<agent::notes> notes)
    : event_based_actor(config), notes_(std::move(notes)) {
  }

  caf::behavior make_behavior() override {
    return {
      [](const detail::blocking_task& task) { task.run(); },
      [this](const watch_update& update) {
        notes_->updates.push_back(update);
        auto promise = make_response_promise();
        if (notes_->is_stalled)
          notes_->withheld.push_back(promise);
        else
          promise.deliver(caf::unit);
        return promise;
      },
      [this](const watch_ended& ended) { notes_->endings.push_back(ended); },
      [this](const session_changed& x) {
        constexpr std::array names{"connected", "suspended", "reconnected",
                                   "expired"};
        note(names.at(static_cast<size_t>(x.state)));
      },
      [this](const lock_lost& x) { note("lost " + x.grant.lock); },
      [this](const elected& x) {
        notes_->active = x.grant;
        note("elected " + x.grant.lock);
      },
      [this](const stand_by& x) {
        notes_->active.reset();
        note("stand by " + x.lock);
      },
      [this](const lock_info& x) {
        note(x.holders.empty() ? "held by" : "held by " + x.holders[0].value);
      },
      [this](const member_joined& x) { note("joined " + x.member.name); },
      [this](const member_left& x) { note("left " + x.member.name); },
      [this](const leader_changed& x) {
        note("leader " + (x.leader ? x.leader->name : "none"));
      },
    };
  }

  void on_exit() override {
    notes_->withheld.clear();
  }

private:
  void note(std::string line) {
    notes_->lines.push_back(std::move(line));
  }

  std::shared_ptr<agent::notes> notes_;
};

void require(const caf::error& failure) {
  if (failure)
    throw std::runtime_error{describe(failure)};
}

} // namespace

agent::agent(simulation& world)
  : world_(world), actor_(world.system().spawn<agent_actor>(notes_)) {
}

agent::~agent() {
  terminate();
}

answer agent::await(const answer_ptr& pending) {
  if (!world_.run_until([&pending] { return pending->has_arrived; }, 120s))
    throw std::runtime_error{"a request was never answered"};
  return *pending;
}

void agent::terminate() {
  caf::anon_send_exit(actor_, caf::exit_reason::user_shutdown);
}

void agent::catch_up() {
  shim::anon_send(actor_, detail::blocking_task{[notes = notes_] {
                    notes->is_stalled = false;
                    for (auto& promise : std::exchange(notes->withheld, {}))
                      promise.deliver(caf::unit);
                  }});
}

std::vector<std::string> agent::events() const {
  constexpr std::array kinds{"add ", "update ", "remove "};
  std::vector<std::string> lines;
  for (const auto& update : notes_->updates)
    for (const auto& each : update.events)
      lines.push_back(kinds.at(static_cast<size_t>(each.kind)) + each.entry.key
                      + "=" + each.entry.value);
  return lines;
}

void cluster_test::found(size_t count, const node_options& base) {
  voters = world.found(count, {}, base);
}

void cluster_test::add_worker(const std::string& name, node_options options) {
  if (options.join.empty())
    options.join = {simulation::address_of(voters.front())};
  world.add_worker(name, {}, std::move(options));
}

void cluster_test::add_client(const std::string& name) {
  require(world.start_client(name, voters));
}

void cluster_test::restart(const std::string& name) {
  require(world.restart(name));
}

member cluster_test::await_joined(const std::string& name) {
  return user.ask(membership(name), joined_request{20s}).as<member>();
}

std::string cluster_test::leader() {
  return world.await_leader();
}

std::vector<std::string> cluster_test::followers() {
  auto others = voters;
  std::erase(others, leader());
  return others;
}

revision cluster_test::put(const std::string& node, std::string key,
                           std::string value) {
  return ask(node, put_request{std::move(key), std::move(value)})
    .as<put_result>()
    .revision;
}

std::optional<std::string> cluster_test::get(const std::string& node,
                                             std::string key) {
  auto got = ask(node, get_request{std::move(key)});
  if (got.code() == errc::not_found)
    return std::nullopt;
  return got.as<entry>().value;
}

revision cluster_test::current_revision(const std::string& node) {
  return ask(node, children_request{"/"}).as<children_result>().revision;
}

session cluster_test::open_session(const std::string& node, timespan ttl) {
  return ask(node, open_session_request{ttl}).as<session>();
}

revision cluster_test::put_ephemeral(const std::string& node, std::string key,
                                     const session& owner) {
  return ask(node,
             put_request{std::move(key), "here", key_type::ephemeral, owner})
    .as<put_result>()
    .revision;
}

answer_ptr cluster_test::wait_for_lock(const std::string& node,
                                       const session& waiter) {
  auto pending
    = user.begin(registry(node),
                 acquire_request{"a", waiter, lock_mode::exclusive, forever});
  world.run_for(50ms);
  return pending;
}

} // namespace althing::testing
