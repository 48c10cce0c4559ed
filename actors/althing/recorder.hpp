#pragma once

#include "althing/members.hpp"

#include <atomic>
#include <memory>
#include <string>

namespace althing {

namespace detail {

struct metric_cell {
  std::atomic<uint64_t> count = 0;
  std::atomic<double> level = 0;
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

private:
  friend class detail::ledger;

  std::shared_ptr<detail::ledger> ledger_;
  std::shared_ptr<detail::metric_scope> scope_;
};

} // namespace althing
