#include "history/history.hpp"

#include <fmt/format.h>

namespace althing::checks {

std::string to_string(timespan moment) {
  return fmt::format("{:.6f}", std::chrono::duration<double>(moment).count());
}

std::string to_string(const operation& x) {
  auto text
    = fmt::format("{} at {}..{}:", x.client, to_string(x.start),
                  x.outcome == outcome::unknown ? "" : to_string(x.end));
  auto out = std::back_inserter(text);
  for (const auto& each : x.conditions)
    if (each.revision)
      fmt::format_to(out, " if {} is at {}", each.key, each.revision->value);
    else
      fmt::format_to(out, " if {}={:.16}", each.key, each.value.value_or(""));
  for (const auto& each : x.reads)
    if (each.found)
      fmt::format_to(out, " read {}={:.16} of {}", each.key, each.found->value,
                     each.found->revision.value);
    else
      fmt::format_to(out, " missed {}", each.key);
  for (const auto& each : x.writes)
    if (each.value)
      fmt::format_to(out, " put {}={:.16}", each.key, *each.value);
    else
      fmt::format_to(out, " delete {}", each.key);
  if (x.session)
    fmt::format_to(out, " in session {}", x.session.value);
  if (x.fence)
    fmt::format_to(out, " with token {} of {}", x.fence->token.value,
                   x.fence->lock);
  text += x.is_grant ? " acquire" : "";
  text += x.outcome == outcome::unknown   ? " -> unknown"
          : x.outcome == outcome::refused ? " -> refused"
          : x.succeeded                   ? " -> done"
                                          : " -> condition failed";
  if (x.revision)
    fmt::format_to(out, " at revision {}", x.revision->value);
  return text;
}

} // namespace althing::checks
