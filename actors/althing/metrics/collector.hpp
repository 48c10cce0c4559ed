#pragma once

#include "althing/mail/rpc_client.hpp"
#include "althing/membership/member_mirror.hpp"
#include "althing/metrics/tally.hpp"

namespace althing::detail {

/// Asks for metrics: the leader asks all members, and others ask the leader.
class collector {
public:
  static constexpr size_t max_rounds = 64;

  using answer = rpc_client::handler;

  collector(const node_context& node, caller& registry, rpc_client& rpc,
            const member_mirror& members)
    : node_(node), registry_(registry), rpc_(rpc), members_(members) {
  }

  void on_view(const pb::ClusterView& view);

  /// `not_leader`, unless this node leads.
  void collect(const pb::MetricsQuery& query, instant deadline, answer done);

  /// Through the leader, whoever that is or comes to be.
  void collect_anywhere(const pb::MetricsQuery& query, instant deadline,
                        answer done);

  /// Asks one member in this node's name, whether or not it leads.
  void pull(const pb::Pull& request, instant deadline, answer done);

private:
  struct round {
    pb::MetricsQuery query;
    instant deadline;
    uint64_t epoch = 0;
    std::function<void(round&, pb::Reply& saved)> finish;
    size_t unanswered = 1;
    std::vector<pb::MemberMetrics> pulled{};
    std::set<std::string> missing{};
    size_t bytes = 0;
  };

  void begin(const std::shared_ptr<round>& work);
  void on_answer(const std::shared_ptr<round>& work);
  void sample();
  void take_sample(bool has_sources);
  pb::Letter envelope_for(const pb::MetricsQuery& query) const;

  /// A read that fails unless this node has held the token all along.
  void confirm(pb::Request read, uint64_t epoch, instant deadline,
               caller::reply_handler confirmed);

  const node_context& node_;
  caller& registry_;
  rpc_client& rpc_;
  const member_mirror& members_;
  pb::ClusterView view_;
  rate_history history_;
  caller::timer sample_timer_;
  size_t rounds_ = 0;
  size_t retrying_ = 0;
};

} // namespace althing::detail
