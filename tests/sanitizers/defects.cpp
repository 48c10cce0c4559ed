// Commits the defect that it is asked for, to show that a sanitizer reports it.

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scoped_actor.hpp>

#include <atomic>
#include <chrono>
#include <iostream>
#include <limits>
#include <string_view>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;

// These are volatile so that the compiler neither sees nor removes the defects.
volatile int tally = 0;
volatile size_t length = 4;
int* volatile block = nullptr;

/// Relaxed, so that it orders nothing.
std::atomic<int> arrivals = 0;

void wait_for_arrivals(int count) {
  auto deadline = std::chrono::steady_clock::now() + 30s;
  while (arrivals.load(std::memory_order_relaxed) < count
         && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
}

/// Holds its thread until the other has come, so that they get one each.
void racer(int place) {
  arrivals.fetch_add(1, std::memory_order_relaxed);
  wait_for_arrivals(1 + place);
  tally = tally + 1;
  arrivals.fetch_add(1, std::memory_order_relaxed);
  wait_for_arrivals(4);
}

/// Only the messages order the two that play.
caf::behavior player(caf::event_based_actor* self, int points) {
  return {[self, points](const caf::actor& other, int rounds) {
    tally = tally + points;
    if (rounds > 0)
      self->send(other, caf::actor{self}, rounds - 1);
  }};
}

void run_actors(bool is_racing) {
  caf::actor_system_config config;
  config.set("scheduler.max-threads", 2);
  caf::actor_system system{config};
  caf::scoped_actor self{system};
  if (is_racing) {
    system.spawn(racer, 1);
    system.spawn(racer, 2);
  } else {
    self->send(system.spawn(player, 1), system.spawn<caf::detached>(player, 2),
               1000);
  }
}

} // namespace

int main(int argc, char** argv) {
  std::string_view defect = argc > 1 ? argv[1] : "";
  if (defect == "none" || defect == "race") {
    run_actors(defect == "race");
  } else if (defect == "overflow") {
    block = new int[length];
    block[length] = 1;
  } else if (defect == "leak") {
    // Several, since a stale copy of the last pointer may hide that block.
    for (int count = 0; count < 8; ++count)
      block = new int[length];
  } else if (defect == "signed-overflow") {
    tally = std::numeric_limits<int>::max();
    tally = tally + 1;
  } else if (defect == "index") {
    std::vector<int> numbers(length * 2);
    numbers.resize(length);
    tally = numbers[length];
  } else {
    std::cerr << "no such defect\n";
    return 2;
  }
  // Lets a test kill the process before it can exit.
  std::cout << "done" << std::endl;
  std::cin.get();
}
