#pragma once

#include "althing/hosting/member_lease.hpp"
#include "althing/metrics/ledger.hpp"
#include "althing/requests/caller.hpp"

namespace althing::detail {

/// Adds what this node has counted to the totals in the registry, once.
class count_saver {
public:
  static constexpr timespan interval = 5s;

  count_saver(caller& registry, const member_lease& lease, ledger& counts)
    : registry_(registry), lease_(lease), ledger_(counts) {
  }

  /// Saves now, or as soon as the save under way has ended.
  void save();

  bool is_busy() const {
    return is_busy_;
  }

private:
  void send(const pb::Request& request, bool is_in_doubt);

  caller& registry_;
  const member_lease& lease_;
  ledger& ledger_;
  caller::timer timer_;
  session_id expired_;
  bool is_busy_ = false;
  bool is_due_ = false;
};

} // namespace althing::detail
