// What stands in for a flag that is not given: an `ALTHING_*` variable, or else
// a key of the TOML file. A failure is a `command_error`.
//
// A flag is a setting if it is `configurable()` in CLI11. Its declaration also
// says what the key holds:
//
//   no value                               true or false
//   a vector, or a type with ",..."        an array of strings
//   the same, with a type such as "A=B"
//   or help that starts with "KEY=VALUE"   a table of strings
//   a number, or the type "SIZE"           a number
//
// Any key but the first kind may also hold a string, as its variable would.

#pragma once

#include <CLI/App.hpp>

#include <map>
#include <string>
#include <vector>

namespace althing::detail::cli {

struct setting_value {
  /// Such as "ALTHING_DATA_DIR" or "node.toml: data_dir".
  std::string source;
  /// One for each time that the flag would be given.
  std::vector<std::string> texts;
};

/// By flag, for all commands of `app`. `file` is empty unless `--config` was
/// given.
std::map<std::string, setting_value> read_settings(const CLI::App& app,
                                                   std::string file);

} // namespace althing::detail::cli
