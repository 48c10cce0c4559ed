#pragma once

#include "althing/job_factory.hpp"

namespace althing::detail::cli {

/// The daemon's one job type, `echo`, so that a cluster can be tried with no
/// code.
job_factory echo_factory();

} // namespace althing::detail::cli
