#pragma once

#include <spdlog/logger.h>

namespace althing::detail::cli {

struct log_settings {
  bool as_json = false;
  spdlog::level::level_enum level = spdlog::level::info;
};

/// To standard error, one line for each message whatever that holds.
std::shared_ptr<spdlog::logger> make_logger(const std::string& name,
                                            const log_settings& settings);

} // namespace althing::detail::cli
