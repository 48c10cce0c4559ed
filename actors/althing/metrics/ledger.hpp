#pragma once

#include "althing/detail/rejections.hpp"
#include "althing/node/node_context.hpp"
#include "althing/pb/metrics.pb.h"
#include "althing/recorder.hpp"

#include <mutex>

namespace althing::detail {

/// The series of one attempt of an instance, or a node's own for one job.
struct metric_scope {
  struct entry {
    std::shared_ptr<metric_cell> cell;
    bool is_gauge = false;
    /// How much of the count has gone into its account.
    uint64_t banked = 0;
  };

  job_id job;
  std::optional<uint64_t> instance;
  uint64_t attempt = 0;
  std::map<std::pair<std::string, label_map>, entry> series{};
  bool is_closed = false;
};

/// All that the actors of one node record. Every count is in exactly one place:
/// saved in the registry, in the batch under way, or still to be saved. Any
/// thread may use it.
class ledger : public std::enable_shared_from_this<ledger> {
public:
  explicit ledger(std::shared_ptr<const node_context> node)
    : node_(std::move(node)) {
  }

  recorder for_job(job_id job);

  recorder for_instance(job_id job, uint64_t index, revision token);

  /// Ends its series. What its counters have counted is still saved.
  void close(const recorder& attempt);

  /// Null if it is refused.
  std::shared_ptr<metric_cell> open(metric_scope& scope,
                                    const std::string& name,
                                    const label_map& tags, bool is_gauge);

  void set_session(session_id session);

  /// Takes all that is still to be saved. Unless that is nothing, `end_save`
  /// must come before the next call.
  pb::CountBatch begin_save();

  void end_save(bool must_save_again);

  /// Fails only if the result is too large.
  rejection report(const pb::MetricsQuery& query, pb::MemberMetrics& to);

private:
  /// Of one job's counters of one name.
  struct account {
    uint64_t unsaved = 0;
    size_t series = 0;
  };

  using scope_key = std::tuple<job_id, std::optional<uint64_t>, uint64_t>;

  recorder recorder_for(const scope_key& key);
  std::optional<std::string> refuse(const metric_scope& scope,
                                    const std::string& name,
                                    const label_map& tags, bool is_gauge) const;
  void bank(metric_scope& scope);
  pb::CountBatch unsaved();

  std::shared_ptr<const node_context> node_;
  std::mutex mutex_;
  std::map<scope_key, std::shared_ptr<metric_scope>> scopes_;
  std::map<std::pair<job_id, std::string>, account> accounts_;
  size_t series_ = 0;
  session_id session_;
  uint64_t last_sequence_ = 0;
  pb::CountBatch under_way_;
  instant quiet_until_;
};

} // namespace althing::detail
