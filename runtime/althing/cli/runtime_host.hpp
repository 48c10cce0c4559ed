#pragma once

#include "althing/client_options.hpp"
#include "althing/host/channel.hpp"
#include "althing/node/node_context.hpp"

namespace althing {
class client;
} // namespace althing

namespace althing::detail::cli {

/// An actor system with one client in it. It keeps CAF's headers out
/// of the commands. A failure to start is a `command_error`.
class runtime_host {
public:
  explicit runtime_host(client_options options);

  /// With nothing in it yet, for `connect`.
  runtime_host();

  runtime_host(const runtime_host&) = delete;
  runtime_host& operator=(const runtime_host&) = delete;

  ~runtime_host();

  std::unique_ptr<channel> open_channel(channel::receiver receive) const;

  const node_context& context() const;

  client connect(client_options options);

private:
  struct parts;

  std::unique_ptr<parts> parts_;
};

} // namespace althing::detail::cli
