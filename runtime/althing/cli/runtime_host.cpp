#include "althing/cli/runtime_host.hpp"

#include "althing/cli/exit_status.hpp"
#include "althing/host/assembly.hpp"
#include "althing/host/system_platform.hpp"
#include "althing/node.hpp"
#include "althing/shim/system.hpp"

namespace althing::detail::cli {

namespace {

caf::actor_system_config& prepared(caf::actor_system_config& config) {
  configure(config);
  // Work stealing burns a sixth of a core while idle.
  shim::use_sharing_scheduler(config, 1);
  return config;
}

template <class Result>
Result started(caf::expected<Result> result) {
  if (result)
    return std::move(*result);
  auto error = from_caf_error(result.error());
  if (code_of(error) == errc::invalid_argument)
    throw usage_error(error);
  throw command_error{exit_status::refused, error.message()};
}

} // namespace

struct runtime_host::parts {
  caf::actor_system_config config;
  caf::actor_system system{prepared(config)};
  assembly::pointer running;
};

runtime_host::runtime_host(node_options options,
                           std::function<void(std::string)> on_failure)
  : parts_(std::make_unique<parts>()) {
  options.on_failure = [tell = std::move(on_failure)](const caf::error& why) {
    tell(from_caf_error(why).message());
  };
  system_platform machine{parts_->system, placement::io_thread};
  parts_->running = started(assembly::start_node(machine, std::move(options)));
}

runtime_host::runtime_host(client_options options)
  : parts_(std::make_unique<parts>()) {
  system_platform machine{parts_->system, placement::io_thread};
  parts_->running
    = started(assembly::start_client(machine, std::move(options)));
}

runtime_host::runtime_host() : parts_(std::make_unique<parts>()) {
}

runtime_host::~runtime_host() {
  stop();
}

void runtime_host::stop() {
  if (parts_->running)
    parts_->running->stop();
}

std::unique_ptr<channel>
runtime_host::open_channel(channel::receiver receive) const {
  return parts_->running->open_channel(std::move(receive));
}

const node_context& runtime_host::context() const {
  return parts_->running->context();
}

std::shared_ptr<tls::credentials> runtime_host::credentials() const {
  return parts_->running->credentials();
}

client runtime_host::connect(client_options options) {
  return started(client::connect(parts_->system, std::move(options)));
}

} // namespace althing::detail::cli
