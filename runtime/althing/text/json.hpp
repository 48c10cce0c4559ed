#pragma once

// Reading and writing JSON, and refusing input: what HTTP, the settings and the
// command line share.

#include "althing/detail/rejections.hpp"

#include <nlohmann/json.hpp>

namespace althing::detail {

using json = nlohmann::ordered_json;

/// Thrown while a request or a file is being read.
struct bad_input {
  pb::Error error;
};

/// Throws a `bad_input` with an `invalid_argument`.
[[noreturn]] void refuse(std::string_view field, std::string_view rule);

/// Within the limits on nesting and on the number of values.
json parse_json(std::string_view text, std::string_view field = "body");

/// One line, with its line break.
std::string to_line(const json& value);

} // namespace althing::detail
