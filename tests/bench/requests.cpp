// Pipelined requests to one actor in another process: through a handle for its
// name, and over CAF's own publish and remote_actor, in alternating rounds.

#include "bench.hpp"

#include <caf/event_based_actor.hpp>
#include <caf/io/middleman.hpp>

#include <future>

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace althing::bench {

namespace {

constexpr int in_flight = 256;
constexpr int32_t requests = 50'000;
constexpr int rounds = 7;

struct ports {
  uint16_t althing = 0;
  uint16_t caf = 0;
};

class driver : public caf::event_based_actor {
public:
  driver(caf::actor_config& config, caf::actor target,
         std::shared_ptr<std::promise<caf::error>> outcome)
    : event_based_actor(config), target_(std::move(target)),
      outcome_(std::move(outcome)) {
  }

  caf::behavior make_behavior() override {
    for (auto count = 0; count < in_flight; ++count)
      ask_next();
    return {};
  }

private:
  void ask_next() {
    auto number = sent_++;
    shim::request(this, target_, caf::infinite,
                  caf::make_message(number, int32_t{1}))
      .then(
        [this, number](int32_t sum) {
          if (sum != number + 1)
            finish(caf::sec::unexpected_response);
          else if (++answered_ == requests)
            finish({});
          else if (sent_ < requests)
            ask_next();
        },
        [this](const caf::error& failure) { finish(failure); });
  }

  void finish(const caf::error& failure) {
    outcome_->set_value(failure);
    quit();
  }

  caf::actor target_;
  std::shared_ptr<std::promise<caf::error>> outcome_;
  int32_t sent_ = 0;
  int32_t answered_ = 0;
};

double rate_of(caf::actor_system& system, const caf::actor& target) {
  auto outcome = std::make_shared<std::promise<caf::error>>();
  auto ended = outcome->get_future();
  auto start = std::chrono::steady_clock::now();
  auto running = system.spawn<driver>(target, outcome);
  if (ended.wait_for(60s) != std::future_status::ready) {
    caf::anon_send_exit(running, caf::exit_reason::kill);
    throw std::runtime_error{"a round has not ended in a minute"};
  }
  if (auto failure = ended.get())
    throw std::runtime_error{describe(failure)};
  return requests / seconds_since(start);
}

/// Tells the parent its ports, and serves until that hangs up.
void serve(caf::actor_system_config& config, const std::string& directory,
           int parent) {
  caf::actor_system system{config};
  system.await_actors_before_shutdown(false);
  auto options = quiet_node("server");
  options.data_dir = directory;
  auto voter = must(node::start(system, options));
  auto adder = system.spawn(
    [](int32_t base) -> caf::behavior {
      return {[base](int32_t x, int32_t y) { return base + x + y; }};
    },
    0);
  ask(system, voter.names(), register_request{"adder", adder, false, 30s});
  auto address = voter.address().address;
  ports own{
    static_cast<uint16_t>(std::stoul(address.substr(address.rfind(':') + 1))),
    must(system.middleman().publish(adder, 0, "127.0.0.1"))};
  if (::write(parent, &own, sizeof(own)) != sizeof(own)
      || ::read(parent, &own, 1) != 0)
    throw std::runtime_error{"the parent process has failed"};
  caf::anon_send_exit(adder, caf::exit_reason::user_shutdown);
}

void measure(caf::actor_system_config& config, int child) {
  ports server;
  if (::read(child, &server, sizeof(server)) != sizeof(server))
    throw std::runtime_error{"the server has not started"};
  caf::actor_system system{config};
  auto options = quiet_node("caller");
  options.join = {fmt::format("127.0.0.1:{}", server.althing)};
  auto worker = must(node::start(system, options));
  auto named = worker.locator().named("adder");
  auto remote = must(system.middleman().remote_actor("127.0.0.1", server.caf));
  std::vector<double> ours;
  std::vector<double> theirs;
  for (auto round = 0; round < rounds; ++round) {
    ours.push_back(rate_of(system, named));
    theirs.push_back(rate_of(system, remote));
  }
  fmt::print("requests a second, {} in flight, median of {} rounds\n"
             "named actor   {:8.0f}  ({:.0f})\n"
             "remote_actor  {:8.0f}  ({:.0f})\n"
             "ratio         {:8.2f}\n",
             in_flight, rounds, median(ours), fmt::join(ours, ", "),
             median(theirs), fmt::join(theirs, ", "),
             median(ours) / median(theirs));
}

void run(caf::actor_system_config& config, const std::string& directory) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0)
    throw std::runtime_error{"cannot create a socket pair"};
  // There is no thread yet.
  auto child = ::fork();
  if (child < 0)
    throw std::runtime_error{"cannot fork"};
  ::close(ends.at(child == 0 ? 0 : 1));
  if (child == 0) {
    serve(config, directory, ends[1]);
    return;
  }
  measure(config, ends[0]);
  ::close(ends[0]);
  ::waitpid(child, nullptr, 0);
}

} // namespace

} // namespace althing::bench

int main(int argc, char** argv) {
  return althing::bench::run_benchmark(argc, argv, althing::bench::run);
}
