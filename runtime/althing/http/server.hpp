#pragma once

#include "althing/host/channel.hpp"
#include "althing/node/node_context.hpp"
#include "althing/system/sockets.hpp"
#include "althing/tls/credentials.hpp"

namespace althing::detail::http {

struct server_options {
  /// Null without TLS.
  std::shared_ptr<tls::credentials> credentials;
  /// That it answers to without TLS, besides localhost and any address.
  std::vector<std::string> host_names;
  /// It serves only probes and metrics, without TLS and under any host name.
  bool is_probe = false;
};

/// Serves all connections on one thread of its own, until it is destroyed.
class server {
public:
  server(listener sockets, const server_options& options,
         const node_context& node, const channel::opener& open);

  server(const server&) = delete;
  server& operator=(const server&) = delete;

  /// Gives the last responses a moment to go out.
  ~server();

private:
  class engine;

  std::unique_ptr<engine> engine_;
};

} // namespace althing::detail::http
