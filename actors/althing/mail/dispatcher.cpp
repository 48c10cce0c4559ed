#include "althing/mail/dispatcher.hpp"

namespace althing::detail {

namespace {

constexpr timespan settle_interval = 100ms;
constexpr timespan forget_interval = 60s;

} // namespace

void dispatcher::add(pending_send_ptr item) {
  auto found = destinations_.find(*item->to);
  if (found == destinations_.end()) {
    if (destinations_.size() >= max_destinations) {
      forget_at_ = {};
      item->fail(
        reject::with(errc::overloaded, "too many jobs and names are in use"));
      return;
    }
    found = destinations_
              .emplace(*item->to, entry{std::make_unique<destination>(
                                    *item->to, registry_, rpc_, weight_)})
              .first;
  }
  auto& target = found->second;
  target.was_used = true;
  if (!std::exchange(target.is_active, true))
    active_.push_back(&target);
  target.queue->add(std::move(item));
}

instant dispatcher::run() {
  auto now = registry_.env().now();
  auto next = never;
  for (auto* each : active_)
    next = std::min(next, each->queue->run());
  if (now >= settle_at_) {
    settle_at_ = now + settle_interval;
    std::erase_if(active_, [](entry* x) {
      x->is_active = !x->queue->is_idle();
      return !x->is_active;
    });
  }
  if (now >= forget_at_)
    forget_unused();
  return destinations_.empty() ? next : std::min(next, forget_at_);
}

void dispatcher::forget_unused() {
  forget_at_ = registry_.env().now() + forget_interval;
  for (auto at = destinations_.begin(); at != destinations_.end();) {
    auto stays
      = std::exchange(at->second.was_used, false) || at->second.is_active;
    at = stays ? std::next(at) : destinations_.erase(at);
  }
}

void dispatcher::fail_all(const pb::Error& reason) {
  for (auto* each : active_)
    each->queue->fail_all(reason);
}

} // namespace althing::detail
