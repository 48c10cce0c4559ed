#pragma once

#include "althing/host/channel.hpp"
#include "althing/node_options.hpp"

namespace althing::detail::cli {

/// An actor system with one node or client in it. It keeps CAF's headers out
/// of the commands. A failure to start is a `command_error`.
class runtime_host {
public:
  /// `on_failure` gets the reason as a sentence, on any thread.
  runtime_host(node_options options,
               std::function<void(std::string)> on_failure);

  explicit runtime_host(const std::vector<std::string>& endpoints);

  runtime_host(const runtime_host&) = delete;
  runtime_host& operator=(const runtime_host&) = delete;

  ~runtime_host();

  void stop();

  std::unique_ptr<channel> open_channel(channel::receiver receive) const;

  const pb::NodeAddress& address() const;

private:
  struct parts;

  std::unique_ptr<parts> parts_;
};

} // namespace althing::detail::cli
