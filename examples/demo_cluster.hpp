#pragma once

#include <althing/althing.hpp>

#include <filesystem>
#include <iostream>

#include <unistd.h>

/// Ends the example if a step fails.
template <class Result>
Result must(caf::expected<Result> result) {
  if (!result)
    throw std::runtime_error{althing::describe(result.error())};
  return std::move(*result);
}

/// Runs an example against a cluster of one in a temporary directory, which
/// stands in for yours. The example gets the actor system and the endpoint, and
/// returns whether all went as it should.
template <class Example>
int with_demo_cluster(Example example) noexcept {
  std::error_code ignored;
  auto data_dir = std::filesystem::temp_directory_path(ignored)
                  / ("althing-example-" + std::to_string(::getpid()));
  auto has_worked = false;
  try {
    caf::actor_system_config config;
    althing::configure(config);
    caf::actor_system system{config};
    auto voter = must(althing::node::start(
      system, {.name = "demo", .listen = "127.0.0.1:0", .data_dir = data_dir}));
    has_worked = example(system, voter.address().address);
  } catch (const std::exception& failure) {
    std::cerr << failure.what() << '\n';
  }
  std::filesystem::remove_all(data_dir, ignored);
  return has_worked ? 0 : 1;
}
