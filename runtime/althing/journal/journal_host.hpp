#pragma once

#include "althing/leader/journal_types.hpp"

namespace althing::detail {

/// What any journal needs from its actor. After any callback, the host must
/// call the journal's `run`.
class journal_host {
public:
  using callback = std::function<void()>;

  virtual ~journal_host() = default;

  virtual void grant(producer_token token, log_index takeover) = 0;
  virtual void revoke() = 0;
  virtual void apply(committed_entries entries, callback then) = 0;
  virtual void restore(snapshot_part part, callback then) = 0;
  virtual void capture(bool first, std::function<void(snapshot_part)> then) = 0;

  /// From `append` until the commit, on the leader.
  virtual void entry_committed(timespan took) = 0;
};

} // namespace althing::detail
