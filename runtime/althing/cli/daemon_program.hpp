#pragma once

#include "althing/run.hpp"

namespace althing::detail::cli {

/// What `althing node` runs: the job type `echo`, and with `--demo` the entity
/// type `counter`.
program daemon_program();

} // namespace althing::detail::cli
