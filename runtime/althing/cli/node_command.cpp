#include "althing/cli/commands.hpp"
#include "althing/cli/echo_job.hpp"
#include "althing/cli/exit_status.hpp"
#include "althing/cli/runtime_host.hpp"
#include "althing/cli/signals.hpp"
#include "althing/host/option_checks.hpp"
#include "althing/http/server.hpp"

#include <fmt/core.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <future>

#include <sys/resource.h>

namespace althing::detail::cli {

namespace {

/// The usual soft limit would not fit a thousand watches.
void allow_all_descriptors() {
  rlimit limit = {};
  if (::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
}

std::shared_ptr<spdlog::logger> make_logger(const std::string& name) {
  auto logger = std::make_shared<spdlog::logger>(
    name, std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
  logger->set_pattern("%Y-%m-%d %H:%M:%S.%e %^%l%$ [%n] %v");
  return logger;
}

/// On every interface, HTTP is advertised at the native protocol's host.
std::string advertised_http(const node_options& options, host_port bound) {
  if (bound.is_wildcard())
    if (auto native = parse_address(configured_address(options)))
      bound.host = native->host;
  return bound.text();
}

} // namespace

void run(node_command command) {
  auto& options = command.options;
  auto http_address = parse_address(command.http);
  if (!http_address)
    throw command_error{
      exit_status::bad_usage,
      fmt::format("--http {} (given: '{}')", address_rule, command.http)};
  if (auto refused = check_options(options))
    throw usage_error(*refused);
  signal_set signals{SIGINT, SIGTERM, SIGUSR1};
  // A closed log pipe or a file size limit is an error to report, not to die
  // of.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  allow_all_descriptors();

  auto sockets = listen_on(*http_address);
  if (options.advertise_http.empty())
    options.advertise_http = advertised_http(options, sockets.address);
  options.job_types["echo"] = echo_factory();
  auto log = options.logger = make_logger(options.name);
  std::promise<std::string> failure;
  auto reason = failure.get_future();
  runtime_host host{std::move(options), [&failure](std::string why) {
                      failure.set_value(std::move(why));
                      ::kill(::getpid(), SIGUSR1);
                    }};
  const auto& self = host.context().self;
  http::server web{std::move(sockets), host.context(),
                   [&host](channel::receiver receive) {
                     return host.open_channel(std::move(receive));
                   }};
  log->info("serving at {}, with HTTP at {}", self.address(), self.http());

  auto has_failed = [&reason] {
    return reason.wait_for(timespan::zero()) == std::future_status::ready;
  };
  while (signals.wait() == SIGUSR1 && !has_failed()) {
  }
  host.stop();
  if (has_failed())
    throw command_error{exit_status::refused, reason.get()};
  log->info("stopped");
}

} // namespace althing::detail::cli
