#pragma once

#include "althing/requests/operations.hpp"
#include "althing/requests/request_table.hpp"

#include <array>

namespace althing::detail {

/// Notices an uplink that takes requests and answers none, for whatever reason.
/// Reads and writes count apart, as either can stall alone.
class answer_monitor {
public:
  explicit answer_monitor(timespan patience)
    : least_patience_(patience), patience_(patience) {
  }

  void on_sent(const pending_request& sent, instant now) {
    if (auto* own = wait_of(sent.request)) {
      own->since = std::min(own->since, now);
      own->latest = sent.id();
    }
  }

  void on_answer(const pending_request& answered, instant now) {
    auto* own = wait_of(answered.request);
    if (own == nullptr)
      return;
    if (is_write(answered.request)
        && now - answered.admitted_at < least_patience_ / 2)
      patience_ = least_patience_;
    own->since = own->latest == answered.id() ? never : now;
    is_silent_ = false;
  }

  /// With another uplink or leader.
  void start_afresh() {
    waits_ = {};
    is_silent_ = false;
  }

  bool is_silent(const request_table& open, instant now) {
    constexpr int max_factor = 8;
    for (auto& own : waits_) {
      if (own.since == never || now < own.since + patience_)
        continue;
      own.since = never;
      auto is_awaited = open.has_any([this, &own](const auto& x) {
        return x.was_sent && wait_of(x.request) == &own;
      });
      // The whole cluster may be slow, and then moving is of no use.
      if (is_awaited && !std::exchange(is_silent_, true))
        patience_ = std::min(2 * patience_, max_factor * least_patience_);
    }
    return is_silent_;
  }

  instant deadline() const {
    auto since = std::min(waits_[0].since, waits_[1].since);
    return since == never ? never : since + patience_;
  }

private:
  struct wait {
    instant since = never;
    ticket latest = 0;
  };

  /// Null for a request that may rightly take long.
  wait* wait_of(const pb::Request& request) {
    auto to = route_of(request);
    // These two wait for nodes that may be silent.
    if (to == request_route::journal && !request.has_evict()
        && !request.has_upgrade())
      return &waits_.front();
    return to == request_route::read && !request.stale() ? &waits_.back()
                                                         : nullptr;
  }

  timespan least_patience_;
  timespan patience_;
  std::array<wait, 2> waits_{};
  bool is_silent_ = false;
};

} // namespace althing::detail
