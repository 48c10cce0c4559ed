#pragma once

#include "althing/mail/destination.hpp"

namespace althing::detail {

/// Sends this node's pending sends, and follows only the jobs and names in use.
class dispatcher {
public:
  static constexpr size_t max_destinations = 16'384;

  dispatcher(caller& registry, rpc_client& rpc,
             std::shared_ptr<byte_gauge> weight)
    : registry_(registry), rpc_(rpc), weight_(std::move(weight)) {
  }

  void add(pending_send_ptr item);

  /// An envelope was answered or has come back, which may let others go.
  instant run();

  void fail_all(const pb::Error& reason);

private:
  struct entry {
    std::unique_ptr<destination> queue;
    bool was_used = true;
    bool is_active = false;
  };

  void forget_unused();

  caller& registry_;
  rpc_client& rpc_;
  std::shared_ptr<byte_gauge> weight_;
  std::map<destination_name, entry> destinations_;
  /// Those that may have pending sends, waiting or on their way.
  std::vector<entry*> active_;
  instant settle_at_;
  instant forget_at_;
};

} // namespace althing::detail
