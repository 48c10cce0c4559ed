#pragma once

#include "althing/tls_options.hpp"

#include <memory>
#include <string>
#include <vector>

namespace spdlog {
class logger;
} // namespace spdlog

namespace althing {

struct client_options {
  /// HOST:PORT of any nodes. The client learns of the voters from them.
  std::vector<std::string> endpoints{"127.0.0.1:7400"};
  /// By default, to stderr.
  std::shared_ptr<spdlog::logger> logger{};

  /// The certificate decides what the client may do.
  tls_options tls{};
};

} // namespace althing
