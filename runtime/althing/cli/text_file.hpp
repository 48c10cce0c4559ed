// Reads the files that people write. A failure is a `command_error`.

#pragma once

#include "althing/text/json.hpp"

#include <functional>

namespace althing::detail::cli {

/// "-" is standard input. Stops one byte past the limit, which is enough to be
/// refused.
std::string read_input(const std::string& path, size_t limit);

/// As UTF-8 with plain line feeds, whatever an editor has made of it. A legacy
/// code page cannot be told, so it is a `bad_input` that names the line.
std::string as_plain_text(std::string bytes, uint64_t first_line = 1);

/// The same for a file of any size, line by line, with each line's number.
void read_lines(const std::string& path,
                const std::function<void(uint64_t, std::string_view)>& take);

/// Throws a `bad_input` that names the line.
json parse_toml(const std::string& text);

} // namespace althing::detail::cli
