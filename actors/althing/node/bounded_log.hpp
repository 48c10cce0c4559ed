#pragma once

#include "althing/node/node_context.hpp"
#include "althing/requests/caller.hpp"

namespace althing::detail {

/// Lets through the first few lines of one kind in each period, and then says
/// how many more there were.
class bounded_log {
public:
  static constexpr size_t lines_per_period = 20;
  static constexpr timespan period = 10s;

  /// `rest` follows "N more", in a line of the same level as the others.
  bounded_log(const node_context& node, caller& timers, std::string_view rest,
              bool warns = false)
    : node_(node), timers_(timers), rest_(rest), warns_(warns) {
  }

  /// Whether to write this line.
  bool admits() {
    auto now = node_.now();
    if (now >= period_ends_at_ && lines_ <= lines_per_period) {
      period_ends_at_ = now + period;
      lines_ = 0;
    }
    if (++lines_ == lines_per_period + 1)
      timers_.after(period_ends_at_ - now, [this] {
        auto count = std::exchange(lines_, 0) - lines_per_period;
        if (warns_)
          node_.log->warn("{} more {}", count, rest_);
        else
          node_.log->info("{} more {}", count, rest_);
      });
    return lines_ <= lines_per_period;
  }

private:
  const node_context& node_;
  caller& timers_;
  std::string_view rest_;
  bool warns_;
  instant period_ends_at_;
  size_t lines_ = 0;
};

} // namespace althing::detail
