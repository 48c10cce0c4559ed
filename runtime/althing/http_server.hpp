#pragma once

// The component althing::http.

#include "althing/node.hpp"

namespace althing {

struct http_options {
  /// HOST:PORT for all routes and the dashboard; empty for none. It has the
  /// node's TLS. Set `node_options::advertise_http` to tell others of it.
  std::string listen{};

  /// HOST:PORT for only `/healthz`, `/readyz` and `/metrics`; empty for none.
  /// It has no TLS, and may listen anywhere.
  std::string probe{};

  /// Further names that `listen` answers to without TLS.
  std::vector<std::string> host_names{};

  /// Lets `listen` be beyond loopback without TLS.
  bool insecure = false;
};

/// Serves a node's HTTP routes on a thread of its own, until it is destroyed.
/// Destroy it after the node has stopped, and before the actor system.
class http_server {
public:
  static caf::expected<http_server> start(const node& of,
                                          const http_options& options);

  /// With the real port, if 0 was asked for. Empty if there is no such port.
  const std::string& address() const {
    return address_;
  }

  const std::string& probe_address() const {
    return probe_address_;
  }

private:
  http_server() = default;

  std::string address_;
  std::string probe_address_;
  std::shared_ptr<void> site_;
};

} // namespace althing
