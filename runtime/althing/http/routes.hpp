#pragma once

// From HTTP requests to the registry's, and from its replies back.

#include "althing/detail/node_context.hpp"

#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace althing::detail::http {

struct request {
  std::string method;
  std::string target;
  /// The `Althing-Session` header.
  std::string session;
  std::string idempotency_key;
  std::string body;
};

struct response {
  unsigned status = 200;
  std::string content_type = "application/json";
  std::vector<std::pair<std::string, std::string>> headers{};
  std::string body{};
};

struct call {
  pb::Request request;
  /// For a reply without an error.
  std::function<response(pb::Reply&)> render;
  /// A watch, or the observation of a lock.
  bool is_stream = false;
};

response respond_with(const pb::Error& error);

/// What to say of a body that is too large to be read.
response refuse_body_of(std::string_view target);

std::variant<response, call> route(request incoming, const node_context& node);

} // namespace althing::detail::http
