// The clients of a fault run, on the public blocking API.
//
//   fault_clients SEED [--stale-reads]
//
// There is one client for each of ALTHING_ENDPOINTS, which it calls first. The
// program answers each line of input with its counts. When the input ends, each
// client must be served once more. Then it writes history.txt and checks it.

#include "history/checks.hpp"
#include "user.hpp"
#include "watcher.hpp"

#include <althing/althing.hpp>
#include <althing/shim/system.hpp>

#include <iostream>
#include <list>
#include <sstream>

namespace althing::fault_run {

using namespace std::chrono_literals;

namespace {

/// Once the faults are over, all clients must be served and all watches be up
/// to date within this.
constexpr timespan patience = 15s;

std::vector<client> connect_each(caf::actor_system& system,
                                 const char* endpoints) {
  std::vector<client> clients;
  std::istringstream list{endpoints != nullptr ? endpoints : ""};
  for (std::string endpoint; std::getline(list, endpoint, ',');) {
    auto made = client::connect(system, {.endpoints = {endpoint}});
    // One by one, so that the relay numbers them as this program does.
    auto ready = made ? made->wait_for_connection(patience) : made.error();
    if (!ready)
      throw std::runtime_error{describe(ready.error())};
    clients.push_back(std::move(*made));
  }
  return clients;
}

class run {
public:
  run(std::vector<client> clients, uint64_t seed, bool reads_stale)
    : clients_(std::move(clients)), seeds_(seed), reads_stale_(reads_stale),
      changes_(clients_.at(0), book_, "the history",
               {.key = "/run", .from = revision{1}}),
      claims_(clients_.back(), book_, "the history",
              {.key = "/_althing/locks", .from = revision{1}}) {
    for (size_t at = 0; at < clients_.size(); ++at) {
      start(at, "read", &user::read);
      start(at, "write", &user::write);
      start(at, "session", &user::use_session);
      watchers_.emplace_back(
        clients_[at], book_, fmt::format("c{}", at + 1),
        watch_request{.key = at == 0 ? "/run" : trees.at(at % trees.size()),
                      .initial = true});
    }
  }

  const logbook& book() const {
    return book_;
  }

  checks::history finish() {
    for (auto& each : threads_)
      each.request_stop();
    threads_.clear();
    auto deadline = book_.now() + patience;
    auto end = close_the_books(deadline);
    for (auto& each : watchers_)
      book_.add(each.finish(end, deadline));
    auto history = book_.history();
    for (auto& update : changes_.finish(end, deadline).updates)
      for (auto& each : update.events)
        history.changes.push_back(std::move(each));
    history.tenures = tenures_in(claims_.finish(end, deadline));
    return history;
  }

private:
  user new_user(size_t at, const std::string& role) {
    return {clients_.at(at), book_, fmt::format("c{}.{}", at + 1, role),
            seeds_(), reads_stale_};
  }

  void start(size_t at, const std::string& role, void (user::*act)()) {
    threads_.emplace_back(
      [act, own = new_user(at, role)](const std::stop_token& stop) mutable {
        for (; !stop.stop_requested(); own.pause())
          (own.*act)();
      });
  }

  template <class Attempt>
  void insist(const std::string& what, timespan deadline, Attempt attempt) {
    while (!attempt()) {
      if (book_.now() >= deadline) {
        book_.complain("recovery: gave up on " + what);
        return;
      }
      std::this_thread::sleep_for(100ms);
    }
  }

  /// Returns a revision after all that was acknowledged, which each watch must
  /// reach: it changes every tree, and a later one changes a lock.
  revision close_the_books(timespan deadline) {
    for (size_t at = 0; at < clients_.size(); ++at)
      insist(
        fmt::format("the last requests of client {}", at + 1), deadline,
        [last = new_user(at, "last")]() mutable { return last.is_served(); });
    revision end;
    insist("the last write", deadline,
           [&end, last = new_user(0, "end")]() mutable {
             return static_cast<bool>(end = last.mark_end());
           });
    insist("the last lock", deadline, [this] {
      auto session = clients_[0].keep_session();
      return session && session->lock("end", {.mode = lock_mode::preempt});
    });
    // Without an end, all that the watches have seen goes into the history.
    return end ? end : revision{UINT64_MAX};
  }

  logbook book_;
  std::vector<client> clients_;
  std::mt19937_64 seeds_;
  bool reads_stale_;
  watcher changes_;
  watcher claims_;
  std::list<watcher> watchers_;
  std::vector<std::jthread> threads_;
};

int run_and_check(uint64_t seed, bool reads_stale) {
  caf::actor_system_config config;
  configure(config);
  shim::use_sharing_scheduler(config, 1);
  caf::actor_system system{config};
  run clients{connect_each(system, std::getenv("ALTHING_ENDPOINTS")), seed,
              reads_stale};
  for (std::string line; std::getline(std::cin, line);)
    std::cout << clients.book().counts() << std::endl;
  auto history = clients.finish();
  std::cout << clients.book().counts() << std::endl;
  write_history(history, "history.txt");
  auto complaints = clients.book().complaints();
  try {
    checks::check(history);
  } catch (const checks::violation& broken) {
    complaints.emplace_back(broken.what());
  }
  for (const auto& each : complaints)
    std::cerr << "violation: " << each << '\n';
  return complaints.empty() ? 0 : 1;
}

} // namespace

} // namespace althing::fault_run

int main(int argc, char** argv) {
  try {
    std::vector<std::string> words{argv + 1, argv + argc};
    auto reads_stale = words.size() == 2 && words[1] == "--stale-reads";
    if (words.size() != 1 && !reads_stale)
      throw std::runtime_error{"usage: SEED [--stale-reads]"};
    return althing::fault_run::run_and_check(std::stoull(words[0]),
                                             reads_stale);
  } catch (const std::exception& failure) {
    std::cerr << "fault_clients: " << failure.what() << '\n';
    return 2;
  }
}
