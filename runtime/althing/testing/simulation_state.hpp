#pragma once

#include "althing/testing/engine.hpp"
#include "althing/testing/simulation.hpp"

#include <spdlog/logger.h>

namespace althing::testing {

constexpr timespan max_clock_shift = std::chrono::years{10};

struct simulation::state {
  struct process {
    engine::starter start;
    /// Empty for a client.
    program main;
    std::optional<althing::node> node;
    caf::error failure;
    bool was_started = false;
  };

  state(uint64_t chosen,
        const std::function<void(caf::actor_system_config&)>& configure)
    : seed(chosen), inside(chosen, configure) {
  }

  template <class... Arguments>
  void note(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    inside.logger()->info(format, std::forward<Arguments>(arguments)...);
  }

  /// Throws unless a process of that name has been started.
  simulated_machine& machine(const std::string& name) {
    inside.parts(name);
    return inside.machine(name);
  }

  uint64_t seed;
  testing::engine inside;
  std::map<std::string, process> processes;
  /// The sender of all requests, and its latest answers by request.
  caf::actor asker;
  std::shared_ptr<std::map<uint64_t, std::optional<caf::message>>> answers
    = std::make_shared<std::map<uint64_t, std::optional<caf::message>>>();
  uint64_t last_request = 0;
  /// By all wall clocks, also those of machines that come later.
  timespan skipped{};
};

} // namespace althing::testing
