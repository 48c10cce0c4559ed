#pragma once

#include "althing/entities/output_gate.hpp"

#include <list>

namespace althing::detail {

/// The results of a shard's recent calls, so that a retry gets its call's
/// result and does not run again. They are rows of the shard, and so follow it.
///
/// A record goes once its caller's floor has passed it, and no call below a
/// floor runs. Records also go by age and by weight. The horizon then rises to
/// the time when the forgotten call began, and no call that is as old runs.
/// Each record repeats its caller's highest floor and latest time, so whichever
/// record is last stands for all that went before it.
class call_records {
public:
  /// Of a caller that has made no call since.
  static constexpr timespan lifetime = 10min;

  explicit call_records(output_gate& gate) : gate_(gate) {
  }

  /// Takes a row of the kind `call` or `horizon`.
  void load(pb::Row& row, instant now);

  /// Null if there is none. It is a serialized `CallRecord`.
  const std::string* find(const pb::CallId& id) const;

  /// The caller has had its answer, or has given up.
  bool is_acknowledged(const pb::CallId& id) const;

  uint64_t horizon_us() const {
    return horizon_us_;
  }

  bool empty() const {
    return callers_.empty();
  }

  /// This and `expire` write to the gate's current step.
  void add(const pb::CallId& id, pb::CallRecord& result, instant now);

  /// Does a bounded amount of work, and returns whether more is due.
  bool expire(instant now);

private:
  struct record {
    std::string value;
    uint64_t born_us = 0;
    /// With the caller, the key of its row.
    uint64_t row = 0;
  };

  struct caller_records {
    uint64_t id = 0;
    uint64_t floor = 0;
    uint64_t born_us = 0;
    instant used_at{};
    absl::btree_map<uint64_t, record> by_sequence{};
  };

  /// Makes it the most recent one.
  caller_records& touch(uint64_t caller, instant now);

  void keep(caller_records& of, uint64_t sequence, record result);

  /// Returns the number of the record's row, which is still to be written.
  uint64_t take_first(caller_records& of);

  void erase_first(caller_records& of);

  /// Forgets the oldest records for as long as the condition holds. Returns
  /// whether it still does.
  template <class Condition>
  bool forget_while(Condition is_due);

  output_gate& gate_;
  /// The least recently used comes first.
  std::list<caller_records> callers_;
  absl::btree_map<uint64_t, std::list<caller_records>::iterator> by_id_;
  size_t weight_ = 0;
  uint64_t horizon_us_ = 0;
};

} // namespace althing::detail
