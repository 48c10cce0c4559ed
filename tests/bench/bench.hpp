#pragma once

#include <althing/althing.hpp>
#include <althing/shim/actors.hpp>
#include <althing/shim/system.hpp>
#include <caf/scoped_actor.hpp>
#include <fmt/format.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <filesystem>
#include <iostream>

namespace althing::bench {

using namespace std::chrono_literals;

template <class Result>
Result must(caf::expected<Result> result) {
  if (!result)
    throw std::runtime_error{describe(result.error())};
  return std::move(*result);
}

template <class Handle, class Request, class Result = typename Request::result>
Result ask(caf::actor_system& system, const Handle& to, Request request) {
  caf::expected<Result> outcome = caf::error{caf::sec::runtime_error};
  caf::scoped_actor self{system};
  shim::request(self.ptr(), to, 60s, std::move(request))
    .receive([&outcome](Result& result) { outcome = std::move(result); },
             [&outcome](caf::error& error) { outcome = std::move(error); });
  return must(std::move(outcome));
}

inline double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}
    .count();
}

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values.at(values.size() / 2);
}

/// On a free port of the loopback interface, and logging only what is wrong.
inline node_options quiet_node(const std::string& name) {
  auto logger = std::make_shared<spdlog::logger>(
    name, std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_level(spdlog::level::warn);
  return {.name = name, .listen = "127.0.0.1:0", .logger = logger};
}

/// Handles `[default|sharing]`, and gives `run` a configuration with that
/// scheduler and a directory that is removed afterwards.
template <class Run>
int run_benchmark(int argc, char** argv, Run run) noexcept {
  std::error_code ignored;
  auto directory
    = (std::filesystem::temp_directory_path(ignored) / "althing-XXXXXX")
        .string();
  auto status = 0;
  try {
    std::string scheduler = argc > 1 ? argv[1] : "default";
    if (argc > 2 || (scheduler != "default" && scheduler != "sharing"))
      throw std::runtime_error{"the one argument is default or sharing"};
    if (::mkdtemp(directory.data()) == nullptr)
      throw std::runtime_error{"cannot create " + directory};
    caf::actor_system_config config;
    configure(config);
    if (scheduler == "sharing")
      shim::use_sharing_scheduler(config, 2);
    run(config, directory);
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
    status = 1;
  }
  std::filesystem::remove_all(directory, ignored);
  return status;
}

} // namespace althing::bench
