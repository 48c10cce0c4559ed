#pragma once

#include "althing/mail/destination.hpp"

namespace althing::detail {

/// Sends this node's parcels, and follows only the jobs and names in use.
class dispatcher {
public:
  static constexpr size_t max_destinations = 16'384;

  dispatcher(caller& registry, exchange& lines,
             std::shared_ptr<byte_gauge> weight)
    : registry_(registry), lines_(lines), weight_(std::move(weight)) {
  }

  void add(parcel_ptr item);

  /// A letter was answered or has come back, which may let others go.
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
  exchange& lines_;
  std::shared_ptr<byte_gauge> weight_;
  std::map<destination_name, entry> destinations_;
  /// Those that may have parcels, waiting or on their way.
  std::vector<entry*> active_;
  instant settle_at_;
  instant forget_at_;
};

} // namespace althing::detail
