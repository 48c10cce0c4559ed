// The JSON form of a job's spec, shared by HTTP and the command line.

#pragma once

#include "althing/http/parameters.hpp"

namespace althing::detail::http {

void read_version(parameters& given, pb::ChangeJob& change);

/// Takes `version` and the fields of the spec.
void read_job_spec(parameters& given, pb::ChangeJob& change);

} // namespace althing::detail::http
