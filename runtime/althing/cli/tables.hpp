#pragma once

#include "althing/http/json.hpp"

namespace althing::detail::cli {

using table = std::vector<std::vector<std::string>>;

/// A control character is shown as its escape, so that no text can steer the
/// terminal.
std::string cell(const http::json& value);

/// KEY=VALUE,...
std::string labels_cell(const http::json& labels);

std::string aligned(const table& rows);

} // namespace althing::detail::cli
