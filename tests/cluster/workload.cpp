// Clients for the tests with real processes, on the public blocking API.
//
//   workload count SECONDS       increments /counter under a lock
//   workload write FIRST COUNT   writes numbered values, many at a time

#include <althing/althing.hpp>
#include <althing/shim/system.hpp>

#include <atomic>
#include <csignal>
#include <deque>
#include <iostream>
#include <sstream>
#include <thread>

using namespace std::chrono_literals;

namespace {

std::atomic<bool> is_stopping = false;

void say(const std::string& line) {
  std::cout << line << std::endl;
}

/// Only the fence protects the write: it never asks if the lock is still held.
void increment(const althing::client& cluster,
               const althing::scoped_lock& lock) {
  auto read = cluster.get("/counter");
  if (!read && althing::code_of(read.error()) != althing::errc::not_found)
    return;
  say("holding");
  std::this_thread::sleep_for(5ms);
  auto written = cluster.call(althing::put_request{
    .key = "/counter",
    .value = std::to_string(read ? std::stoull(read->value) + 1 : 1),
    .fence = lock.fence()});
  if (written)
    say("acknowledged");
  else if (althing::code_of(written.error()) == althing::errc::outcome_unknown)
    say("unknown");
  else if (althing::code_of(written.error()) == althing::errc::fenced)
    say("fenced");
}

int count(const althing::client& cluster, std::chrono::seconds span) {
  std::signal(SIGTERM, [](int) { is_stopping = true; });
  auto goes_on = [end = std::chrono::steady_clock::now() + span] {
    return !is_stopping && std::chrono::steady_clock::now() < end;
  };
  while (goes_on()) {
    auto session = cluster.keep_session({.ttl = 1s});
    while (session && session->state() != althing::session_state::expired
           && goes_on())
      if (auto lock = session->lock("counter", {.wait = 3s}))
        increment(cluster, *lock);
  }
  return 0;
}

int write(const althing::client& cluster, uint64_t first, uint64_t total) {
  constexpr size_t max_in_flight = 256;
  std::deque<std::future<caf::expected<althing::put_result>>> in_flight;
  uint64_t acknowledged = 0;
  for (auto next = first; next < first + total || !in_flight.empty();) {
    if (next < first + total && in_flight.size() < max_in_flight) {
      in_flight.push_back(cluster.submit(
        althing::put_request{.key = "/stream/" + std::to_string(next % 1000),
                             .value = std::to_string(next),
                             .options = {30s}}));
      ++next;
      continue;
    }
    if (auto result = in_flight.front().get())
      ++acknowledged;
    else
      std::cerr << althing::describe(result.error()) << '\n';
    in_flight.pop_front();
  }
  say("acknowledged " + std::to_string(acknowledged));
  return acknowledged == total ? 0 : 1;
}

int run(const std::vector<std::string>& words, const char* endpoints) {
  althing::client_options options{.endpoints = {}};
  std::istringstream list{endpoints != nullptr ? endpoints : ""};
  for (std::string endpoint; std::getline(list, endpoint, ',');)
    options.endpoints.push_back(endpoint);
  caf::actor_system_config config;
  althing::configure(config);
  althing::shim::use_sharing_scheduler(config, 1);
  caf::actor_system system{config};
  auto cluster = althing::client::connect(system, options);
  if (!cluster)
    throw std::runtime_error{althing::describe(cluster.error())};
  if (words.at(0) == "count")
    return count(*cluster, std::chrono::seconds{std::stoi(words.at(1))});
  return write(*cluster, std::stoull(words.at(1)), std::stoull(words.at(2)));
}

} // namespace

int main(int argc, char** argv) {
  try {
    return run({argv + 1, argv + argc}, std::getenv("ALTHING_ENDPOINTS"));
  } catch (const std::exception& failure) {
    std::cerr << "workload: " << failure.what() << '\n';
    return 2;
  }
}
