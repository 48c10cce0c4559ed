#pragma once

#include "althing/cli/exit_status.hpp"
#include "althing/detail/caf_error.hpp"

#include <caf/expected.hpp>

namespace althing::detail::cli {

/// A failure to start a node or a client is a `command_error`.
template <class Result>
Result started(caf::expected<Result> result) {
  if (result)
    return std::move(*result);
  auto error = from_caf_error(result.error());
  if (code_of(error) == errc::invalid_argument)
    throw usage_error(error);
  throw command_error{exit_status::refused, error.message()};
}

} // namespace althing::detail::cli
