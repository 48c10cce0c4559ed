// An application for test_upgrade.py, which runs one built with each
// release. So it uses only the public API of 0.1.0.
//
//   upgrade_client write NAME    writes below /NAME until SIGTERM
//   upgrade_client publish PORT  publishes a worker's handle until input ends
//   upgrade_client call PORT     uses a handle that is published there
//
// Any error ends it with status 2.

#include <althing/althing.hpp>
#include <althing/shim/system.hpp>
#include <caf/io/all.hpp>
#include <caf/scoped_actor.hpp>

#include <atomic>
#include <csignal>
#include <iostream>
#include <sstream>
#include <thread>

using namespace std::chrono_literals;

namespace {

/// A busy machine must not look like a failed upgrade.
constexpr auto patience = 30s;

std::atomic<bool> is_stopping = false;

void say(const std::string& line) {
  std::cout << line << std::endl;
}

template <class Result>
Result must(caf::expected<Result> result) {
  if (!result)
    throw std::runtime_error{althing::describe(result.error())};
  return std::move(*result);
}

std::vector<std::string> endpoints() {
  const auto* listed = std::getenv("ALTHING_ENDPOINTS");
  std::istringstream list{listed != nullptr ? listed : ""};
  std::vector<std::string> result;
  for (std::string endpoint; std::getline(list, endpoint, ',');)
    result.push_back(endpoint);
  return result;
}

/// Prints the key and the revision of each write. The keys are numbered by the
/// cluster, so a write that applied twice leaves a key that was not printed.
/// All are fenced by one lock, so they fail if the session or the lock is lost.
void write(caf::actor_system& system, const std::string& name) {
  std::signal(SIGTERM, [](int) { is_stopping = true; });
  auto cluster
    = must(althing::client::connect(system, {.endpoints = endpoints()}));
  auto session = must(cluster.keep_session({.ttl = patience}));
  auto lock = must(session.lock(name));
  auto end = std::chrono::steady_clock::now() + 10min;
  while (!is_stopping && std::chrono::steady_clock::now() < end) {
    althing::put_request put{"/" + name + "/", name};
    put.sequence = true;
    put.fence = lock.fence();
    put.options.timeout = patience;
    auto written = must(cluster.call(put));
    althing::get_request get{written.key};
    get.options.timeout = patience;
    if (must(cluster.call(get)).revision != written.revision)
      throw std::runtime_error{written.key + " is not as it was written"};
    say(written.key + ' ' + std::to_string(written.revision.value));
    // It leaves the CPU to the nodes.
    std::this_thread::sleep_for(5ms);
  }
}

void publish(caf::actor_system& system, uint16_t port) {
  auto node = must(althing::node::start(
    system, {.name = "host", .listen = "127.0.0.1:0", .join = endpoints()}));
  must(system.middleman().publish(node.client_handle(), port, "127.0.0.1"));
  say("published");
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
}

/// Results cross BASP field by field, so a changed struct shows here.
void call(caf::actor_system& system, uint16_t port) {
  auto registry = must(system.middleman().remote_actor<althing::registry_actor>(
    "127.0.0.1", port));
  caf::scoped_actor self{system};
  auto ask = [&]<class Request>(Request request) {
    using result = typename Request::result;
    caf::expected<result> outcome = caf::error{caf::sec::request_timeout};
    self->request(registry, patience, std::move(request))
      .receive([&](result& x) { outcome = std::move(x); },
               [&](caf::error& x) { outcome = std::move(x); });
    return outcome;
  };
  say("put " + must(ask(althing::put_request{"/published", "yes"})).key);
  say("got " + must(ask(althing::get_request{"/published"})).value);
  auto missing = ask(althing::get_request{"/missing"});
  say(missing ? "found" : althing::describe(missing.error()));
  say("asked " + must(ask(althing::status_request{})).name);
  for (const auto& voter : must(ask(althing::voters_request{})).voters)
    say("voter " + voter.name);
}

} // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> words{argv + 1, argv + argc};
  caf::actor_system_config config;
  althing::configure(config);
  althing::shim::use_sharing_scheduler(config, 1);
  caf::actor_system system{config};
  if (words.at(0) == "write")
    write(system, words.at(1));
  else if (words.at(0) == "publish")
    publish(system, static_cast<uint16_t>(std::stoi(words.at(1))));
  else
    call(system, static_cast<uint16_t>(std::stoi(words.at(1))));
} catch (const std::exception& failure) {
  std::cerr << "upgrade_client: " << failure.what() << '\n';
  return 2;
}
