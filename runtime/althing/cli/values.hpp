#pragma once

// Reads the values of flags. A bad one is a `command_error` that names the
// flag.

#include "althing/calls.hpp"

#include <map>
#include <string>
#include <vector>

namespace althing::detail::cli {

/// A number with a unit: "250ms", "1.5s", "2m", "1h" or "7d".
timespan parse_duration(const std::string& flag, const std::string& text);

/// A number with an optional unit: "4096", "64KiB", "512MiB" or "2GiB".
uint64_t parse_size(const std::string& flag, const std::string& text);

uint64_t parse_count(const std::string& flag, const std::string& text);

/// Splits at commas, and drops the spaces around them.
std::vector<std::string> split_list(const std::string& text);

/// Each item is KEY=VALUE, and no key comes twice.
std::map<std::string, std::string>
parse_pairs(const std::string& flag, const std::vector<std::string>& items);

} // namespace althing::detail::cli
