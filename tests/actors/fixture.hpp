#pragma once

#include "althing/testing.hpp"
#include "althing/testing/engine.hpp"
#include "althing/testing/gtest.hpp"

#include <caf/event_based_actor.hpp>
#include <gmock/gmock.h>

namespace althing::testing {

using namespace std::chrono_literals;

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

/// An answer that may still be on its way.
struct answer {
  bool has_arrived = false;
  caf::message result;
  caf::error error;

  std::optional<errc> code() const {
    return code_of(error);
  }

  template <class Result>
  Result as() const {
    if (!result.match_elements<Result>())
      throw std::runtime_error{"expected a result, got: "
                               + (error ? describe(error) : "none")};
    return result.get_as<Result>(0);
  }

  /// Checks that the error's context is the atom and the details.
  template <class Atom, class Details>
  Details rejection() const {
    std::optional<Details> found;
    if (!match(error, [&found](Atom, const Details& x) { found = x; }))
      throw std::runtime_error{"expected another error, got: "
                               + (error ? describe(error) : "success")};
    return *found;
  }
};

#define ALTHING_REJECTION(answer, name)                                        \
  ((answer).template rejection<name##_atom, name##_details>())

using answer_ptr = std::shared_ptr<answer>;

/// An application's actor: it asks, and notes down what it is sent.
class agent {
public:
  struct notes {
    std::vector<watch_update> updates;
    std::vector<watch_ended> endings;
    /// Everything but watch updates, each as a short line.
    std::vector<std::string> lines;
    /// Between `elected` and `stand_by`.
    std::optional<grant> active;
    /// While set, watch updates are not answered.
    bool is_stalled = false;
    std::vector<caf::response_promise> withheld;
  };

  explicit agent(simulation& world);

  agent(const agent&) = delete;
  agent& operator=(const agent&) = delete;

  ~agent();

  template <class Handle, class Request>
  answer_ptr begin(const Handle& to, Request request) {
    return begin_as<typename Request::result>(
      caf::actor_cast<caf::actor>(to), caf::make_message(std::move(request)));
  }

  template <class Result>
  answer_ptr begin_as(const caf::actor& to, const caf::message& request) {
    auto pending = std::make_shared<answer>();
    auto* self = caf::actor_cast<caf::event_based_actor*>(actor_);
    auto send = [self, to, request, pending] {
      shim::request(self, to, caf::infinite, request)
        .then(
          [pending](Result& x) {
            *pending = {true, caf::make_message(std::move(x)), {}};
          },
          [pending](caf::error& x) {
            *pending = {true, {}, std::move(x)};
          });
    };
    shim::anon_send(actor_, detail::blocking_task{send});
    return pending;
  }

  /// Runs the simulation until the answer is there.
  template <class Handle, class Request>
  answer ask(const Handle& to, Request request) {
    return await(begin(to, std::move(request)));
  }

  answer await(const answer_ptr& pending);

  void terminate();

  void catch_up();

  /// The events of all updates, such as "add /a=1".
  std::vector<std::string> events() const;

  notes& seen() {
    return *notes_;
  }

private:
  simulation& world_;
  std::shared_ptr<notes> notes_ = std::make_shared<notes>();
  caf::actor actor_;
};

class cluster_test : public simulation_test {
protected:
  using simulation_test::simulation_test;

  /// Actors still run while the nodes end, and may use a fixture's members.
  void TearDown() override {
    for (const auto& name : engine::of(world).names())
      engine::of(world).kill(name);
  }

  /// Starts n1, n2 and so on, and waits until all have joined.
  void found(size_t count = 3, const node_options& base = {});

  void add_worker(const std::string& name, node_options options = {});

  void add_client(const std::string& name);

  void restart(const std::string& name);

  member await_joined(const std::string& name);

  /// Waits until a voter can confirm that it leads.
  std::string leader();

  std::vector<std::string> followers();

  registry_actor registry(const std::string& name) const {
    return world.registry(name);
  }

  leader_actor leader_of(const std::string& name) const {
    return world.node(name).leader();
  }

  membership_actor membership(const std::string& name) const {
    return world.node(name).membership();
  }

  template <class Request>
  answer ask(const std::string& node, Request request) {
    return user.ask(registry(node), std::move(request));
  }

  revision put(const std::string& node, std::string key, std::string value);

  /// Empty if the key is absent.
  std::optional<std::string> get(const std::string& node, std::string key);

  revision current_revision(const std::string& node);

  session open_session(const std::string& node, timespan ttl = 60s);

  revision put_ephemeral(const std::string& node, std::string key,
                         const session& owner);

  /// Returns once the claim is in the queue of the lock "a".
  answer_ptr wait_for_lock(const std::string& node, const session& waiter);

  /// For nodes started from now on.
  detail::node_tuning& tuning() {
    return engine::of(world).tuning;
  }

  const detail::assembly& parts(const std::string& name) const {
    return *engine::of(world).parts(name);
  }

  simulated_machine& machine(const std::string& name) {
    return engine::of(world).machine(name);
  }

  seeded_random& chance() {
    return engine::of(world).random();
  }

  agent user{world};
  std::vector<std::string> voters;
};

#define ALTHING_CLUSTER_SUITE(name)                                            \
  class name : public cluster_test {};                                         \
  ALTHING_RUN_WITH_SEEDS(name, 3)

} // namespace althing::testing
