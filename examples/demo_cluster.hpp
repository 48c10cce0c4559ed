#pragma once

#include <althing/althing.hpp>
#include <caf/scoped_actor.hpp>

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

/// Asks an actor from a plain thread.
template <class Result, class Handle, class Message>
caf::expected<Result> ask_for(caf::actor_system& system, const Handle& whom,
                              Message message) {
  caf::expected<Result> outcome = caf::error{caf::sec::request_timeout};
  caf::scoped_actor self{system};
  self->request(whom, std::chrono::seconds{30}, std::move(message))
    .receive([&](Result& x) { outcome = std::move(x); },
             [&](caf::error& x) { outcome = std::move(x); });
  return outcome;
}

/// Each of Althing's requests names its result.
template <class Handle, class Request>
auto ask(caf::actor_system& system, const Handle& whom, Request request) {
  return ask_for<typename Request::result>(system, whom, std::move(request));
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
