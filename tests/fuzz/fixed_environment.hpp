#pragma once

#include "althing/node/node_context.hpp"

#include <spdlog/logger.h>

namespace althing::detail::fuzz {

/// Its numbers count up from 1, so that an input can name an id that was drawn.
struct fixed_environment : environment {
  instant now() override {
    return time;
  }

  uint64_t random() override {
    return ++drawn;
  }

  instant time{1h};
  uint64_t drawn = 0;
};

inline pb::NodeAddress address_of(const std::string& name) {
  pb::NodeAddress node;
  node.set_name(name);
  node.set_address(name + ":1");
  return node;
}

inline void set_up(node_context& node, const std::string& name, pb::Role role,
                   std::shared_ptr<environment> env) {
  static const auto silent
    = std::make_shared<logger>(std::make_shared<spdlog::logger>("silent"));
  node.self = address_of(name);
  node.role = role;
  node.election_timeout = 300ms;
  node.env = std::move(env);
  node.log = silent;
}

} // namespace althing::detail::fuzz
