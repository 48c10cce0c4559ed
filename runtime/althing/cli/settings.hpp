// What stands in for a flag that is not given: an `ALTHING_*` variable, or else
// a key of the TOML file. A failure is a `command_error`.

#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace althing::detail::cli {

/// A flag that has a variable and a key.
struct setting {
  enum class shape {
    /// A string in the file.
    text,
    /// A string, or a number of bytes.
    size,
    /// True or false.
    flag,
    /// An array of strings, for a flag that takes them with commas.
    list,
    /// A table of strings, for a flag that takes NAME=VALUE with commas.
    pairs,
    /// As `list` and `pairs`, for flags that are repeated instead.
    repeated,
    repeated_pairs,
  };

  /// Without the dashes.
  std::string flag;
  setting::shape form = shape::text;
};

struct setting_value {
  /// Such as "ALTHING_DATA_DIR" or "node.toml: data_dir".
  std::string source;
  /// One for each time that the flag would be given.
  std::vector<std::string> texts;
};

const std::vector<setting>& all_settings();

/// By flag. `file` is empty unless `--config` was given.
std::map<std::string, setting_value> read_settings(std::string file);

} // namespace althing::detail::cli
