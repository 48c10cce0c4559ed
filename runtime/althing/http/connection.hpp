#pragma once

#include "althing/http/routes.hpp"
#include "althing/requests/caller.hpp"

// Boost 1.74 uses std::exchange without including it.
#include <utility>
// clang-format off
#include <boost/asio/ip/tcp.hpp>
// clang-format on

namespace althing::detail::http {

/// What all connections of a server share. Only its thread touches it.
struct shared_state {
  const node_context& node;
  caller registry;
  size_t connections = 0;
  /// Requests that have been read and not yet answered in full.
  size_t busy = 0;
};

/// Answers the requests of one client, in turn, until it leaves or times out.
void serve(boost::asio::ip::tcp::socket socket, shared_state& shared);

} // namespace althing::detail::http
