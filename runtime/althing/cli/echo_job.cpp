#include "althing/cli/echo_job.hpp"

#include "althing/instances.hpp"

#include <caf/event_based_actor.hpp>

namespace althing::detail::cli {

job_factory echo_factory() {
  return [](const instance_context& context) {
    return context.system.spawn(
      [calls = context.metrics.counter("echo.calls"),
       bytes = context.metrics.counter("echo.bytes")] {
        return caf::behavior{[calls, bytes](std::string& text) {
          calls.add();
          bytes.add(text.size());
          return std::move(text);
        }};
      });
  };
}

} // namespace althing::detail::cli
