#pragma once

#include "althing/calls.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

namespace althing::detail::cli {

/// Counts any number of durations in bounded memory, each to within 0.4%.
class latencies {
public:
  void add(timespan took) {
    auto bucket = bucket_of(took);
    if (bucket >= counts_.size())
      counts_.resize(bucket + 1);
    ++counts_[bucket];
    ++total_;
  }

  void add(const latencies& other) {
    counts_.resize(std::max(counts_.size(), other.counts_.size()));
    for (size_t bucket = 0; bucket < other.counts_.size(); ++bucket)
      counts_[bucket] += other.counts_[bucket];
    total_ += other.total_;
  }

  uint64_t count() const {
    return total_;
  }

  /// The least that this share of them does not exceed; 0 if there are none.
  timespan quantile(double share) const {
    auto rank
      = static_cast<uint64_t>(std::ceil(share * static_cast<double>(total_)));
    uint64_t seen = 0;
    for (size_t bucket = 0; bucket < counts_.size(); ++bucket) {
      seen += counts_[bucket];
      if (seen > 0 && seen >= rank)
        return middle_of(bucket);
    }
    return timespan::zero();
  }

private:
  /// Each doubling is split into 128 equal buckets.
  static constexpr unsigned precision = 7;

  static size_t bucket_of(timespan took) {
    auto ns = static_cast<uint64_t>(std::max<int64_t>(took.count(), 0));
    auto shift = static_cast<size_t>(std::bit_width(ns >> (precision + 1)));
    return (shift << precision) + (ns >> shift);
  }

  static timespan middle_of(size_t bucket) {
    auto shift = std::max<size_t>(bucket >> precision, 1) - 1;
    auto lowest = (bucket - (shift << precision)) << shift;
    return timespan{static_cast<int64_t>(lowest + (size_t{1} << shift) / 2)};
  }

  std::vector<uint64_t> counts_;
  uint64_t total_ = 0;
};

} // namespace althing::detail::cli
