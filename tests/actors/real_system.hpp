#pragma once

// Nodes in a real actor system, with real threads, files and loopback sockets.

#include <althing/althing.hpp>
#include <althing/shim/actors.hpp>
#include <caf/actor_registry.hpp>
#include <caf/scoped_actor.hpp>
#include <gmock/gmock.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/ostream_sink.h>

#include <filesystem>
#include <sstream>

namespace althing {

using namespace std::chrono_literals;

class real_system : public ::testing::Test {
protected:
  real_system() {
    auto pattern
      = (std::filesystem::temp_directory_path() / "althing-XXXXXX").string();
    root = ::mkdtemp(pattern.data());
  }

  ~real_system() override {
    if (HasFailure())
      std::cerr << log.str();
    std::filesystem::remove_all(root);
  }

  node_options options_for(const std::string& name) {
    return {.name = name,
            .listen = "127.0.0.1:0",
            .data_dir = root + "/" + name,
            .logger = logger};
  }

  template <class Result, class Handle, class Request>
  caf::expected<Result> ask(const Handle& to, Request request) {
    caf::scoped_actor self{system};
    return ask<Result>(self, to, std::move(request));
  }

  template <class Result, class Handle, class Request>
  static caf::expected<Result> ask(caf::scoped_actor& self, const Handle& to,
                                   Request request) {
    caf::expected<Result> outcome = caf::error{caf::sec::runtime_error};
    shim::request(self.ptr(), to, 60s, std::move(request))
      .receive([&outcome](Result& result) { outcome = std::move(result); },
               [&outcome](caf::error& error) { outcome = std::move(error); });
    return outcome;
  }

  static caf::actor_system_config&
  configured(caf::actor_system_config& config) {
    configure(config);
    return config;
  }

  std::string root;
  std::ostringstream log;
  std::shared_ptr<spdlog::logger> logger = std::make_shared<spdlog::logger>(
    "host", std::make_shared<spdlog::sinks::ostream_sink_mt>(log));
  caf::actor_system_config config;
  caf::actor_system system{configured(config)};
};

} // namespace althing
