#include "althing/cli/commands.hpp"
#include "althing/cli/echo_job.hpp"
#include "althing/cli/exit_status.hpp"
#include "althing/cli/runtime_host.hpp"
#include "althing/cli/signals.hpp"
#include "althing/host/option_checks.hpp"
#include "althing/http/server.hpp"
#include "althing/node/logger.hpp"

#include <fmt/core.h>

#include <future>

namespace althing::detail::cli {

namespace {

/// On every interface, HTTP is advertised at the native protocol's host.
std::string advertised_http(const node_options& options, host_port bound) {
  if (bound.is_wildcard())
    if (auto native = parse_address(configured_address(options)))
      bound.host = native->host;
  return bound.text();
}

/// Right behind a proxy, but more often a list that was not brought up to date.
void warn_of_other_port(const node_options& options) {
  auto told = parse_address(configured_address(options)).value();
  if (options.advertise.empty()
      && told.port != parse_address(options.listen).value().port)
    logger{options.logger}.warn(
      "others will dial {}, as --voters says, though this node listens at {}; "
      "if it has moved, change its entry or give --advertise",
      told.text(), options.listen);
}

void serve(node_command& command) {
  auto& options = command.options;
  auto http_address = parse_address(command.http);
  if (!http_address)
    refuse_usage(
      fmt::format("--http {} (given: '{}')", address_rule, command.http));
  if (auto refused = check_options(options))
    throw usage_error(*refused);
  if (auto refused = is_exposed(*http_address) ? check_exposure(options, "http")
                                               : std::nullopt)
    throw usage_error(*refused);
  signal_set signals{SIGINT, SIGTERM, SIGUSR1, SIGHUP};
  // A closed log pipe is no reason to die.
  std::signal(SIGPIPE, SIG_IGN);

  allow_all_descriptors();
  // gRPC would write lines of its own among the log's, which says the same.
  ::setenv("GRPC_VERBOSITY", "NONE", 0);

  auto sockets = listen_on(*http_address);
  if (options.advertise_http.empty())
    options.advertise_http = advertised_http(options, sockets.address);
  options.job_types["echo"] = echo_factory();
  options.logger = make_logger(options.name, command.log);
  logger log{options.logger};
  warn_of_other_port(options);
  std::promise<std::string> failure;
  auto reason = failure.get_future();
  runtime_host host{std::move(options), [&failure](std::string why) {
                      failure.set_value(std::move(why));
                      ::kill(::getpid(), SIGUSR1);
                    }};
  const auto& self = host.context().self;
  for (const auto& address : {command.http, self.http(), self.address()})
    command.http_hosts.push_back(
      parse_address(address).value_or(host_port{}).host);
  http::server web{std::move(sockets),
                   {host.credentials(), command.http_hosts},
                   host.context(),
                   [&host](channel::receiver receive) {
                     return host.open_channel(std::move(receive));
                   }};
  log.info("serving at {}, with HTTP at {}", self.address(), self.http());

  auto has_failed = [&reason] {
    return reason.wait_for(timespan::zero()) == std::future_status::ready;
  };
  // SIGHUP is what other daemons reload on, and this one does so by itself.
  for (auto received = SIGHUP;
       received == SIGHUP || (received == SIGUSR1 && !has_failed());)
    received = signals.wait();
  host.stop();
  if (has_failed())
    throw command_error{exit_status::refused, reason.get()};
  log.info("stopped");
}

} // namespace

int run(node_command command) {
  auto name = command.options.name;
  auto settings = command.log;
  try {
    serve(command);
  } catch (const std::exception& failure) {
    const auto* own = dynamic_cast<const command_error*>(&failure);
    // A reader of JSON must get the last word too.
    if (!settings.as_json
        || (own != nullptr && own->status() == exit_status::bad_usage))
      throw;
    logger{make_logger(name, settings)}.error("{}", failure.what());
    return static_cast<int>(exit_status::refused);
  }
  return static_cast<int>(exit_status::done);
}

} // namespace althing::detail::cli
