#pragma once

#include "althing/node/node_context.hpp"

namespace althing::detail {

/// Asks the cluster to take this voter in, or to note its new address, until
/// the log shows that it has. A refusal that is final is a `fatal_error`.
class enlistment {
public:
  explicit enlistment(const node_context& node) : node_(node) {
  }

  /// Null if there is none.
  void set_uplink(link_ptr uplink);

  void on_replies(const pb::Replies& replies);

  /// Says when to call it again.
  instant run();

private:
  const node_context& node_;
  link_ptr uplink_;
  instant ask_at_;
  uint64_t last_request_ = 0;
  std::string complaint_;
};

} // namespace althing::detail
