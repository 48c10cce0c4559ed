#pragma once

#include "althing/detail/rejections.hpp"

#include <algorithm>
#include <stdexcept>

namespace althing::detail::cli {

enum class exit_status {
  done = 0,
  refused = 1,
  bad_usage = 2,
  unreachable = 3,
};

/// Ends the command with one line on standard error.
class command_error : public std::runtime_error {
public:
  command_error(exit_status status, const std::string& line,
                bool is_json = false)
    : std::runtime_error(line), status_(status), is_json_(is_json) {
  }

  exit_status status() const {
    return status_;
  }

  bool is_json() const {
    return is_json_;
  }

private:
  exit_status status_;
  bool is_json_;
};

[[noreturn]] inline void refuse_usage(const std::string& line) {
  throw command_error{exit_status::bad_usage, line};
}

/// The error names one of a node's options, which the user knows as a flag.
inline command_error usage_error(const pb::Error& invalid) {
  auto message = invalid.message();
  auto option = message.substr(0, message.find(' '));
  auto flag = option == "labels" ? "label" : option;
  if (flag.ends_with("_bytes"))
    flag.resize(flag.rfind('_'));
  std::replace(flag.begin(), flag.end(), '_', '-');
  return {exit_status::bad_usage,
          message.replace(0, option.size(), "--" + flag)};
}

} // namespace althing::detail::cli
