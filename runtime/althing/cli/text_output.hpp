#pragma once

// Results as people read them. They are drawn from the JSON form, so that the
// two never differ in what they say.

#include "althing/http/json.hpp"

namespace althing::detail::cli {

std::string to_text(pb::Request::OperationCase operation,
                    const http::json& result);

std::string event_text(const http::json& event);

} // namespace althing::detail::cli
