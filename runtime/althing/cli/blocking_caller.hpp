#pragma once

#include "althing/cli/commands.hpp"
#include "althing/cli/runtime_host.hpp"
#include "althing/requests/caller.hpp"

namespace althing::detail::cli {

/// Runs a `caller` on the calling thread.
class blocking_caller {
public:
  explicit blocking_caller(connection_flags flags);

  caller& registry() {
    return registry_;
  }

  /// Sends what is queued, and handles the next frame.
  void step();

  /// With the flags' timeout. An error is a `command_error`.
  pb::Reply call(pb::Request request);

  /// Joins the pages of a listing.
  pb::Reply call_for_all_pages(pb::Request request);

private:
  struct inbox;

  connection_flags flags_;
  std::shared_ptr<inbox> inbox_;
  runtime_host host_;
  std::unique_ptr<channel> channel_;
  caller registry_;
};

} // namespace althing::detail::cli
