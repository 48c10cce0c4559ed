#pragma once

// Results as people read them. They are drawn from the JSON form, so that the
// two never differ in what they say.

#include "althing/http/json.hpp"

namespace althing::detail::cli {

std::string to_text(pb::Request::OperationCase operation,
                    const http::json& result);

std::string event_text(const http::json& event);

/// Who holds the lock, on one line.
std::string elected_text(const http::json& lock);

/// To standard output, at once.
void print(std::string_view text);

} // namespace althing::detail::cli
