#include "althing/entities/turn_watch.hpp"

namespace althing::detail {

void turn_watch::begin(const std::string& type, const std::string& message) {
  std::lock_guard lock{mutex_};
  type_ = &type;
  message_ = &message;
  began_at_ = node_->now();
}

void turn_watch::end() {
  std::lock_guard lock{mutex_};
  if (auto now = node_->now(); now - began_at_ >= 100ms)
    complain(now, "ran");
  type_ = nullptr;
}

timespan turn_watch::check() {
  std::lock_guard lock{mutex_};
  auto now = node_->now();
  auto busy_for = type_ != nullptr ? now - began_at_ : timespan{};
  if (busy_for >= 1s)
    complain(now, "has been running");
  return busy_for;
}

void turn_watch::complain(instant now, std::string_view verb) {
  if (now < quiet_until_)
    return;
  quiet_until_ = now + 10s;
  node_->log->warn("the handler of {} for {} {} for {} ms, and all entities of "
                   "this member wait for it; a handler must not block",
                   *type_, *message_, verb, (now - began_at_) / 1ms);
}

} // namespace althing::detail
