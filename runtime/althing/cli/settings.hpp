// What stands in for a flag that is not given: an `ALTHING_*` variable, or else
// a key of the TOML file. A failure is a `command_error`.

#pragma once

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

/// By flag. `file` is empty unless `--config` was given.
std::map<std::string, setting_value> read_settings(std::string file);

} // namespace althing::detail::cli
