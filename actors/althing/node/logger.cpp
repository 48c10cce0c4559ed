#include "althing/node/logger.hpp"

#include <spdlog/logger.h>

namespace althing::detail {

void logger::write(severity level, fmt::string_view text,
                   fmt::format_args arguments) const {
  auto own = level == severity::info   ? spdlog::level::info
             : level == severity::warn ? spdlog::level::warn
                                       : spdlog::level::err;
  if (target_->should_log(own))
    target_->log(own, spdlog::string_view_t{fmt::vformat(text, arguments)});
}

} // namespace althing::detail
