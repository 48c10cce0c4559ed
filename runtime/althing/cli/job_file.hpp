#pragma once

#include "althing/pb/registry.pb.h"

namespace althing::detail::cli {

/// Reads a spec in JSON or TOML. The file's name only tells which, and if it
/// does not, the first character does. Throws a `bad_input`.
pb::ChangeJob parse_job_file(const std::string& file_name, std::string bytes);

} // namespace althing::detail::cli
