#pragma once

#include "althing/membership/member_mirror.hpp"
#include "althing/metrics/ledger.hpp"

#include <list>

namespace althing::detail {

/// Decides who may pull this member's metrics.
class pull_gate {
public:
  static constexpr size_t max_waiting = 1'024;

  using answer = std::function<void(pb::Receipt&&)>;

  pull_gate(const node_context& node, const member_mirror& members,
            ledger& counts)
    : node_(node), members_(members), ledger_(counts) {
  }

  void on_view(const pb::ClusterView& view);

  /// The caller is who its connection proved it to be.
  void pull(link_ptr caller, pb::Pull request, instant deadline, answer done);

  /// Answers the pulls that this member has caught up with, or that are late.
  instant run();

  void clear() {
    waiting_.clear();
  }

private:
  struct waiting {
    link_ptr caller;
    pb::Pull request;
    instant deadline;
    answer done;
  };

  bool has_caught_up(const pb::Pull& request) const;
  pb::Receipt decide(const waiting& pull) const;

  const node_context& node_;
  const member_mirror& members_;
  ledger& ledger_;
  /// Of the newest epoch. It keeps its leader when contact with that is lost.
  pb::ClusterView newest_;
  std::list<waiting> waiting_;
};

} // namespace althing::detail
