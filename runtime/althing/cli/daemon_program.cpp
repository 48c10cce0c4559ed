#include "althing/cli/daemon_program.hpp"

#include "althing/demo/counter.hpp"
#include "althing/shim/system.hpp"

#include <caf/event_based_actor.hpp>

namespace althing::detail::cli {

namespace {

caf::behavior echo(const recorder& metrics) {
  return {[calls = metrics.counter("echo.calls"),
           bytes = metrics.counter("echo.bytes")](std::string& text) {
    calls.add();
    bytes.add(text.size());
    return std::move(text);
  }};
}

} // namespace

program daemon_program() {
  auto has_demo = std::make_shared<bool>(false);
  program daemon;
  daemon.flags = {{"--demo", "Offer the entity type counter",
                   [has_demo](const auto&) { *has_demo = true; }, true}};
  daemon.prepare = [](node_options& options) {
    options.job_types["echo"] = [](const instance_context& context) {
      // Without an argument, CAF 0.17.6 follows a null pointer, which a build
      // with _GLIBCXX_ASSERTIONS stops at.
      return context.system.spawn(echo, context.metrics);
    };
  };
  daemon.configure = [](caf::actor_system_config& config) {
    shim::use_sharing_scheduler(config, 1);
  };
  daemon.setup = [has_demo](const node& host) {
    if (*has_demo)
      demo::offer_counters(host);
  };
  return daemon;
}

} // namespace althing::detail::cli
