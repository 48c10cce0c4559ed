#include "althing/cli/echo_job.hpp"

#include "althing/instances.hpp"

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

job_factory echo_factory() {
  return [](const instance_context& context) {
    // Without an argument, CAF 0.17.6 follows a null pointer, which a build
    // with _GLIBCXX_ASSERTIONS stops at.
    return context.system.spawn(echo, context.metrics);
  };
}

} // namespace althing::detail::cli
