#pragma once

#include "althing/members.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <memory>
#include <string>
#include <vector>

namespace althing {

namespace detail {

struct metric_cell {
  std::atomic<uint64_t> count = 0;
  /// A gauge's value, or a histogram's sum.
  std::atomic<double> level = 0;
  /// Of a histogram, which has one more bucket for all above them.
  std::vector<double> bounds;
  std::vector<std::atomic<uint64_t>> buckets;
};

class ledger;
struct metric_scope;

} // namespace detail

/// Only rises. Any thread may use it, at the cost of one atomic addition.
class counter {
public:
  void add(uint64_t amount = 1) const {
    if (cell_)
      cell_->count.fetch_add(amount, std::memory_order_relaxed);
  }

  /// False if it records nothing.
  explicit operator bool() const {
    return cell_ != nullptr;
  }

private:
  friend class recorder;

  std::shared_ptr<detail::metric_cell> cell_;
};

/// Holds the latest value, which is not saved. Any thread may use it.
class gauge {
public:
  void set(double value) const {
    if (cell_)
      cell_->level.store(value, std::memory_order_relaxed);
  }

  void add(double amount) const {
    if (cell_)
      cell_->level.fetch_add(amount, std::memory_order_relaxed);
  }

  /// False if it records nothing.
  explicit operator bool() const {
    return cell_ != nullptr;
  }

private:
  friend class recorder;

  std::shared_ptr<detail::metric_cell> cell_;
};

/// Counts values in buckets. It shows only on its member's `/metrics`. Any
/// thread may use it.
class histogram {
public:
  /// A value that is not finite is left out, as it would spoil the sum.
  void observe(double value) const {
    if (!cell_ || !std::isfinite(value))
      return;
    auto bucket
      = std::ranges::lower_bound(cell_->bounds, value) - cell_->bounds.begin();
    cell_->buckets[static_cast<size_t>(bucket)].fetch_add(
      1, std::memory_order_relaxed);
    cell_->level.fetch_add(value, std::memory_order_relaxed);
  }

  /// False if it records nothing.
  explicit operator bool() const {
    return cell_ != nullptr;
  }

private:
  friend class recorder;

  std::shared_ptr<detail::metric_cell> cell_;
};

/// Hands out the series of one job. The same name and tags give the same
/// series, but finding it takes a lock, so keep the result. For a malformed
/// name or tag, or past a limit, the node logs why, and the result records
/// nothing.
class recorder {
public:
  recorder() = default;

  althing::counter counter(const std::string& name,
                           const label_map& tags = {}) const;

  althing::gauge gauge(const std::string& name,
                       const label_map& tags = {}) const;

  /// `bounds` are the buckets' upper bounds, which must rise. Without any they
  /// suit seconds, from 1 ms to 10 s.
  althing::histogram histogram(const std::string& name,
                               const label_map& tags = {},
                               std::vector<double> bounds = {}) const;

private:
  friend class detail::ledger;

  std::shared_ptr<detail::ledger> ledger_;
  std::shared_ptr<detail::metric_scope> scope_;
};

} // namespace althing
