#pragma once

#include "althing/detail/rejections.hpp"
#include "althing/node/node_context.hpp"
#include "althing/pb/metrics.pb.h"
#include "althing/recorder.hpp"

#include <mutex>

namespace althing::detail {

/// Althing's own counter among those of an entity type.
constexpr const char* turns_metric = "althing.turns";

enum class metric_kind : uint8_t {
  counter,
  gauge,
  histogram,
};

/// One series that is being recorded, for a scrape.
struct live_series {
  std::string name;
  label_map tags;
  /// As in `metric_scope`.
  std::string job;
  std::optional<uint64_t> instance;
  metric_kind kind = metric_kind::counter;
  std::shared_ptr<const metric_cell> cell;
};

/// The series of one attempt of an instance, or a node's own for one job.
struct metric_scope {
  struct entry {
    std::shared_ptr<metric_cell> cell;
    metric_kind kind = metric_kind::counter;
    /// How much of the count has gone into its account.
    uint64_t banked = 0;
  };

  job_id job;
  std::optional<uint64_t> instance;
  uint64_t attempt = 0;
  /// The job's path or the type's name or, if neither is known, the id.
  std::string title;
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

  recorder for_job(job_id job, const std::string& title = {});

  recorder for_instance(job_id job, const std::string& path, uint64_t index,
                        revision token);

  /// Ends its series. What its counters have counted is still saved.
  void close(const recorder& attempt);

  /// Null if it is refused.
  std::shared_ptr<metric_cell> open(metric_scope& scope,
                                    const std::string& name,
                                    const label_map& tags, metric_kind kind,
                                    const std::vector<double>& bounds = {});

  std::vector<live_series> live();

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

  recorder recorder_for(const scope_key& key, const std::string& title);
  std::optional<std::string> refuse(const metric_scope& scope,
                                    const std::string& name,
                                    const label_map& tags, metric_kind kind,
                                    const std::vector<double>& bounds) const;
  void bank(metric_scope& scope);
  pb::CountBatch unsaved();

  std::shared_ptr<const node_context> node_;
  std::mutex mutex_;
  std::map<scope_key, std::shared_ptr<metric_scope>> scopes_;
  std::map<std::pair<job_id, std::string>, account> accounts_;
  /// Each bound of a histogram counts as one more.
  size_t series_ = 0;
  session_id session_;
  uint64_t last_sequence_ = 0;
  pb::CountBatch under_way_;
  instant quiet_until_;
};

} // namespace althing::detail
