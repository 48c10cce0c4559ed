#pragma once

// What passes between any journal and the actors above it.

#include "althing/detail/producer_token.hpp"
#include "althing/pb/common.pb.h"

#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace althing::detail {

/// Shared, because one entry goes to the disk, the peers and the registry.
using payload = std::shared_ptr<const std::string>;

inline payload make_payload(std::string bytes) {
  return std::make_shared<const std::string>(std::move(bytes));
}

/// Answered with the entry's index, which does not yet mean committed.
struct append_entry {
  payload bytes;
};

/// Answered once a majority has confirmed the token, with an index that covers
/// everything committed before the request.
struct confirm_token {};

/// Answered when the token has been revoked, or the attempt has failed.
struct hand_over {
  /// Empty to let the journal choose.
  std::string to;
};

using append_request = authorized<append_entry>;
using confirm_request = authorized<confirm_token>;
using hand_over_request = authorized<hand_over>;

using index_or_error = std::variant<log_index, pb::Error>;
using index_callback = std::function<void(index_or_error)>;

struct token_granted {
  /// CAF copies messages, so the token travels boxed and is moved out.
  std::shared_ptr<producer_token> token;
  /// All that earlier epochs committed is applied once this index is.
  log_index takeover;
  pb::VoterList voters;
};

struct token_revoked {};

/// Consecutive entries. The journal's own have an empty payload.
struct committed_entries {
  log_index first;
  std::vector<payload> entries;
};

/// Asks for the next part of a snapshot of the registry.
struct capture_part {
  /// Starts a new snapshot of the present state.
  bool first = false;
};

struct snapshot_part {
  /// The last entry that the snapshot includes.
  log_index covers;
  std::string bytes;
  bool first = false;
  bool last = false;
};

} // namespace althing::detail
