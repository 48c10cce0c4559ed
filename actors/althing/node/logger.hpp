#pragma once

#include <fmt/core.h>

#include <memory>
#include <string>

namespace spdlog {
class logger;
} // namespace spdlog

namespace althing::detail {

/// A node's log. It formats each line itself, because spdlog's templates take
/// seconds to compile in every file that logs.
class logger {
public:
  explicit logger(std::shared_ptr<spdlog::logger> target)
    : target_(std::move(target)) {
  }

  template <class... Arguments>
  void info(fmt::format_string<Arguments...> text,
            Arguments&&... arguments) const {
    write(severity::info, text, fmt::make_format_args(arguments...));
  }

  template <class... Arguments>
  void warn(fmt::format_string<Arguments...> text,
            Arguments&&... arguments) const {
    write(severity::warn, text, fmt::make_format_args(arguments...));
  }

  template <class... Arguments>
  void error(fmt::format_string<Arguments...> text,
             Arguments&&... arguments) const {
    write(severity::error, text, fmt::make_format_args(arguments...));
  }

  const std::shared_ptr<spdlog::logger>& target() const {
    return target_;
  }

private:
  enum class severity {
    info,
    warn,
    error
  };

  void write(severity level, fmt::string_view text,
             fmt::format_args arguments) const;

  std::shared_ptr<spdlog::logger> target_;
};

} // namespace althing::detail
