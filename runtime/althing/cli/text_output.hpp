#pragma once

// Results as people read them. They are drawn from the JSON form, so that the
// two never differ in what they say.

#include "althing/http/json.hpp"

#include <optional>

namespace althing::detail::cli {

std::string to_text(const pb::Request& request, const http::json& result);

/// Empty unless the request concerns jobs, loads, names or a member's metrics.
std::optional<std::string> job_result_text(const pb::Request& request,
                                           const http::json& result);

/// The listing of `jobs` gives their paths.
std::string totals_text(const http::json& metrics, const http::json& jobs);

std::string event_text(const http::json& event);

/// Who holds the lock, on one line.
std::string elected_text(const http::json& lock);

/// To standard output, at once.
void print(std::string_view text);

} // namespace althing::detail::cli
