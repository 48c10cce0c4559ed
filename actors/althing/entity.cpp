#include "althing/entity.hpp"

#include "althing/detail/caf_error.hpp"
#include "althing/entities/turn.hpp"

#include <fmt/format.h>

namespace althing::detail {

// Any other error is passed on as a refusal too. Its own name would tell the
// caller something about the cluster that is not true.
void refuse_in(turn& current, const caf::error& reason) {
  auto code = althing::code_of(reason);
  current.refuse(
    code == errc::refused
      ? from_caf_error(reason)
      : reject::refused(code ? name_of(*code) : "error", describe(reason)));
}

caf::error unreadable_reply(const std::string& type, std::string_view why) {
  return to_caf_error(reject::with(
    errc::outcome_unknown,
    fmt::format("the call has run, but its reply ({}) cannot be read: {}",
                type.empty() ? "none" : as_printable(type, limits::label_bytes),
                why)));
}

} // namespace althing::detail
