#pragma once

#include "althing/error.hpp"
#include "althing/node.hpp"
#include "althing/testing/conditions.hpp"
#include "althing/testing/seeds.hpp"

namespace althing::testing {

class engine;

/// Runs any number of real nodes, with an application's actors, on the calling
/// thread and in virtual time. Nothing happens except during a call. The seed
/// decides every order and delay, so a run replays exactly, provided that the
/// actors are event-based and use no thread, real clock or chance of their own.
/// Misuse, such as an unknown name, is an exception.
class simulation {
public:
  /// What a process does once its node has started, and again after a restart.
  /// The actors that it spawns, and theirs, pause and die with the process.
  /// `node::client` blocks, and cannot be used here.
  using program = std::function<void(const althing::node&)>;

  /// `configure` may register the application's message types.
  explicit simulation(
    uint64_t seed = seeds_to_run(1).at(0),
    const std::function<void(caf::actor_system_config&)>& configure = {});

  simulation(const simulation&) = delete;
  simulation& operator=(const simulation&) = delete;

  ~simulation(); // NOLINT(bugprone-exception-escape)

  // -- processes --------------------------------------------------------------

  /// Founds a cluster of the voters n1, n2 and so on, and runs until all have
  /// joined. Returns their names.
  std::vector<std::string> found(size_t voters, const program& main = {},
                                 node_options options = {});

  /// Starts a worker that joins through any running node, and runs until it
  /// has.
  void add_worker(const std::string& name, const program& main = {},
                  node_options options = {});

  /// Starts a node as the options say, and does not wait. It gets a disk of its
  /// own, and `address_of` its name unless `listen` is changed.
  caf::error start(node_options options, program main = {});

  /// Starts a process that is no member. It has only a `registry` and a
  /// `locator`.
  caf::error start_client(const std::string& name,
                          const std::vector<std::string>& nodes);

  /// As it was started last, with what its disk has kept.
  caf::error restart(const std::string& name);

  /// The actors that `action` spawns belong to the process.
  void run_as(const std::string& name, const std::function<void()>& action);

  static std::string address_of(const std::string& name);

  // -- faults -----------------------------------------------------------------

  /// Begins a clean stop, like SIGTERM.
  void stop(const std::string& name);

  /// Like `kill -9`: the others see its connections close.
  void kill(const std::string& name);

  /// It falls silent, and writes that were not synced are torn or lost.
  void power_off(const std::string& name);

  /// Like SIGSTOP.
  void pause(const std::string& name);

  void resume(const std::string& name);

  /// Cuts the group off from all other processes, both ways.
  void partition(const std::vector<std::string>& group);

  void isolate(const std::string& name) {
    partition({name});
  }

  /// Nothing passes in this one direction.
  void cut(const std::string& from, const std::string& to);

  /// Ends all cuts and partitions.
  void heal();

  /// Breaks the connections between the two, and loses what is on its way.
  void disconnect(const std::string& left, const std::string& right);

  void set_network(const network_conditions& conditions);

  void set_disk(const std::string& name, const disk_conditions& conditions);

  /// Of a process that is not running.
  void wipe_disk(const std::string& name);

  /// Of the clock that the node reads. 1 is exact.
  void set_clock_rate(const std::string& name, double rate);

  /// Sets the wall clock that the node's timers go by forward, or back.
  void shift_wall_clock(const std::string& name, timespan by);

  // -- time -------------------------------------------------------------------

  void run_for(timespan span);

  /// Sets all wall clocks forward, and runs for two seconds, in which the
  /// timers that are now due fire. It takes no longer for a year than for a
  /// minute.
  void skip(timespan span);

  /// Returns whether the condition came true in time.
  bool run_until(const std::function<bool()>& condition, timespan limit);

  /// Sends a request from outside of all processes, and runs until it is
  /// answered, or else gives `timeout` after two minutes.
  template <class Result, class Handle, class... Arguments>
  caf::expected<Result> ask(const Handle& to, Arguments&&... arguments) {
    auto reply
      = exchange(caf::actor_cast<caf::actor>(to),
                 caf::make_message(std::forward<Arguments>(arguments)...));
    if (!reply)
      return std::move(reply.error());
    if constexpr (std::is_void_v<Result>)
      return {};
    else if (reply->template match_elements<Result>())
      return reply->template get_as<Result>(0);
    else
      return caf::make_error(caf::sec::unexpected_response);
  }

  /// Asks the registry of a node or a client.
  template <class Request>
  caf::expected<typename Request::result> call(const std::string& name,
                                               Request request) {
    return ask<typename Request::result>(registry(name), std::move(request));
  }

  /// As `client::ask`, through the first node that runs and is not paused.
  template <class Reply = void>
  caf::expected<Reply> ask_entity(std::string type, std::string id,
                                  const google::protobuf::MessageLite& message,
                                  const ask_options& options = {}) {
    return detail::typed_reply<Reply>(
      call(any_node(), detail::typed_call(std::move(type), std::move(id),
                                          message, options)));
  }

  /// Runs until a majority confirms a leader, and returns its name.
  std::string await_leader();

  std::chrono::steady_clock::time_point now() const;

  // -- what there is to see ---------------------------------------------------

  /// Valid until the node is started again.
  const althing::node& node(const std::string& name) const;

  registry_actor registry(const std::string& name) const;

  althing::locator locator(const std::string& name) const;

  bool is_running(const std::string& name) const;

  /// Why the node stopped by itself, if it did.
  caf::error failure_of(const std::string& name) const;

  /// All processes share it.
  caf::actor_system& system() const;

  /// Below the bound, from the seed.
  uint64_t random(uint64_t bound);

  uint64_t seed() const;

  /// What all nodes have logged, and the faults, with their virtual times.
  const std::string& log() const;

private:
  friend class testing::engine;

  struct state;

  testing::engine& engine() const;

  caf::expected<caf::message> exchange(const caf::actor& to,
                                       caf::message request);

  void await_joined(const std::string& name);

  std::string any_node() const;

  std::unique_ptr<state> state_;
};

} // namespace althing::testing
