#pragma once

#include "althing/errc.hpp"
#include "althing/leader/journal_types.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <set>

namespace althing::detail {

class histogram {
public:
  /// The upper bounds of all buckets but the last, in microseconds.
  static constexpr std::array<int64_t, 15> bounds_us{
    100,    250,     500,     1'000,   2'500,     5'000,     10'000,    25'000,
    50'000, 100'000, 250'000, 500'000, 1'000'000, 2'500'000, 10'000'000};

  void add(timespan took) {
    auto us = std::chrono::ceil<std::chrono::microseconds>(took).count();
    auto bucket = std::lower_bound(bounds_us.begin(), bounds_us.end(), us)
                  - bounds_us.begin();
    counts[static_cast<size_t>(bucket)].fetch_add(1, std::memory_order_relaxed);
    sum_ns.fetch_add(took.count(), std::memory_order_relaxed);
  }

  std::array<std::atomic<uint64_t>, bounds_us.size() + 1> counts{};
  std::atomic<int64_t> sum_ns = 0;
};

/// A value that one actor writes, and any thread reads.
template <class Value>
class published {
public:
  void set(Value value) {
    std::lock_guard lock{mutex_};
    value_ = std::move(value);
  }

  Value get() const {
    std::lock_guard lock{mutex_};
    return value_;
  }

private:
  mutable std::mutex mutex_;
  Value value_{};
};

/// What a node's parts tell its operator. It is read without asking any actor,
/// so it is there when they are busy. No decision of the cluster rests on it.
struct node_stats {
  using number = std::atomic<uint64_t>;

  void count_rejection(errc code) {
    rejections[static_cast<uint8_t>(code)].fetch_add(1,
                                                     std::memory_order_relaxed);
  }

  published<pb::ClusterView> view;
  number leader_changes = 0;
  number revision = 0;

  /// Of a voter. It has no voters until the cluster is founded or joined.
  published<journal_status> journal;
  /// The voters to which this one has a connection.
  published<std::set<std::string>> reached;
  /// The voters whose state differs from this one's, and after which entry.
  published<std::map<std::string, log_index>> diverged;
  /// A majority knows this node as a voter, at its present address.
  std::atomic<bool> is_promoted = false;

  histogram commit_latency;
  histogram sync_latency;
  histogram read_latency;
  histogram write_latency;
  /// By code.
  std::array<number, 256> rejections{};

  number keys = 0;
  number stored_bytes = 0;
  number quota_bytes = 0;
  number sessions = 0;
  number locks = 0;
  number jobs = 0;
  number watches = 0;

  number queued_requests = 0;
  number queued_request_bytes = 0;
  /// That the leader has accepted and not yet applied.
  number queued_journal_bytes = 0;
  number native_connections = 0;
  number http_connections = 0;
};

} // namespace althing::detail
