#pragma once

// What the command line can ask for, once it is parsed. A command that fails
// throws a `command_error`.

#include "althing/node_options.hpp"
#include "althing/pb/registry.pb.h"

namespace althing::detail::cli {

struct dev_command {
  std::string data_dir = "althing-data";
  /// Of the first node. The others take the next two.
  uint16_t port = 7400;
  uint16_t http_port = 7500;
};

struct node_command {
  node_options options;
  std::string http = "127.0.0.1:7500";
};

struct client_command {
  std::vector<std::string> endpoints{"127.0.0.1:7400"};
  bool as_json = false;
  pb::Request request;
};

void run(const dev_command& command);

void run(node_command command);

void run(client_command command);

} // namespace althing::detail::cli
