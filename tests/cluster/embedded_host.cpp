// A program that keeps its own `main` and CAF's default scheduler, and has a
// node with HTTP inside.
//
//   embedded_host NAME PORT HOST:PORT voter|worker
//
// It listens at PORT, serves HTTP at the next and probes at the one after. It
// hosts the job type `clerk`. On the line "block" it blocks every thread of the
// scheduler, until the next line. It also hosts the entity type `door`, whose
// `Empty` blocks for 8 s. It stops when its input ends.

#include <althing/althing.hpp>
#include <althing/http_server.hpp>
#include <althing/shim/actors.hpp>
#include <althing/shim/system.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/typed_event_based_actor.hpp>
#include <google/protobuf/empty.pb.h>

#include <future>
#include <iostream>
#include <latch>
#include <thread>

namespace {

using clerk_actor
  = caf::typed_actor<althing::shim::signature<std::string, std::string>>;

clerk_actor::behavior_type clerk(const althing::instance_context& at) {
  return {[metrics
           = at.metrics](const std::string& order) -> caf::result<std::string> {
    if (order == "throw")
      throw std::runtime_error{"out of ink"};
    if (order == "refuse")
      return althing::refuse("closed", "come back tomorrow");
    metrics.counter("forms.filed", {{"desk", order}}).add();
    metrics.gauge("queue").set(2.5);
    metrics.histogram("wait_seconds", {}, {1, 10}).observe(4);
    if (order == "clash") {
      metrics.gauge("forms-filed_total").set(1);
      metrics.gauge("wait_seconds.sum").set(1);
      metrics.gauge("ratio").set(-std::nan(""));
      metrics.gauge("process.open_fds").set(1);
      metrics.gauge("7", {{"job", "x"}, {"a.b", "1"}, {"a_b", "2"}}).set(1);
      if (metrics.histogram("falling", {}, {2, 1}))
        return std::string{"bounds that fall are taken"};
    }
    return "filed " + order;
  }};
}

template <class Value>
Value must(caf::expected<Value> result) {
  if (!result)
    throw std::runtime_error{althing::describe(result.error())};
  return std::move(*result);
}

void block_scheduler(caf::actor_system& system, size_t threads) {
  auto blocked = std::make_shared<std::latch>(threads);
  std::promise<void> release;
  auto released = release.get_future().share();
  auto block = [](const std::shared_ptr<std::latch>& count,
                  const std::shared_future<void>& until) {
    count->count_down();
    until.wait();
  };
  for (size_t count = 0; count < threads; ++count)
    system.spawn(block, blocked, released);
  blocked->wait();
  std::cout << "blocked\n" << std::flush;
  std::string line;
  std::getline(std::cin, line);
  release.set_value();
}

void run(const std::vector<std::string>& words) {
  constexpr size_t threads = 4;
  caf::actor_system_config config;
  althing::configure(config);
  althing::shim::limit_scheduler(config, threads);
  caf::actor_system system{config};
  auto address = [port = std::stoi(words.at(1))](int offset) {
    return "127.0.0.1:" + std::to_string(port + offset);
  };
  althing::node_options options{
    .name = words.at(0), .listen = address(0), .join = {words.at(2)}};
  if (words.at(3) == "voter") {
    options.join_as = althing::member_role::voter;
    options.data_dir = options.name + "-data";
  }
  options.member_ttl = std::chrono::seconds{2};
  options.job_types["clerk"] = [](const althing::instance_context& at) {
    return at.system.spawn(clerk, at);
  };
  auto node = must(althing::node::start(system, options));
  using google::protobuf::Empty;
  node.entities<Empty>("door", [](althing::entity<Empty>&, const Empty&) {
    std::this_thread::sleep_for(std::chrono::seconds{8});
  });
  auto http = must(althing::http_server::start(
    node, {.listen = address(1), .probe = address(2)}));
  for (std::string line; std::getline(std::cin, line);)
    if (line == "block")
      block_scheduler(system, threads);
  node.stop();
}

} // namespace

int main(int argc, char** argv) try {
  run({argv + 1, argv + argc});
} catch (const std::exception& failure) {
  std::cerr << "embedded_host: " << failure.what() << '\n';
  return 2;
}
