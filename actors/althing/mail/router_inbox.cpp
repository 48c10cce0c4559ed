#include "althing/mail/router_inbox.hpp"

#include "althing/error.hpp"
#include "althing/mail/destination.hpp"

namespace althing::detail {

locator router_inbox::locator() {
  althing::locator result;
  result.inbox_ = shared_from_this();
  return result;
}

void router_inbox::open(router_actor router) {
  std::lock_guard lock{mutex_};
  router_ = std::move(router);
}

router_inbox::contents router_inbox::close() {
  std::lock_guard lock{mutex_};
  router_ = nullptr;
  return std::exchange(contents_, {});
}

rejection router_inbox::post(const pending_send_ptr& item, timespan timeout) {
  if (*weight_ + item->weight() > max_send_weight)
    return reject::with(errc::overloaded,
                        "too many messages of this node are unanswered");
  item->cost.emplace(weight_, item->weight());
  item->deadline
    = node_->now() + std::min<timespan>(timeout, limits::max_timeout);
  std::unique_lock lock{mutex_};
  if (!router_)
    return reject::with(errc::node_failed, "the node has stopped");
  contents_.sends.push_back(item);
  wake(lock);
  return std::nullopt;
}

void router_inbox::post_answer(uint64_t delivery, caf::message answer) {
  std::unique_lock lock{mutex_};
  if (!router_)
    return;
  contents_.answers.emplace_back(delivery, std::move(answer));
  wake(lock);
}

void router_inbox::wake(std::unique_lock<std::mutex>& lock) {
  if (contents_.sends.size() + contents_.answers.size() > 1)
    return;
  auto router = router_;
  lock.unlock();
  shim::anon_send(router, run_now{});
}

router_inbox::contents router_inbox::take() {
  std::lock_guard lock{mutex_};
  return std::exchange(contents_, {});
}

void router_inbox::report_loss(const caf::error& reason) {
  std::lock_guard lock{mutex_};
  ++unreported_losses_;
  if (auto now = node_->now(); now >= quiet_until_) {
    quiet_until_ = now + 1s;
    node_->log->warn(
      "a send through a handle has failed ({} since the last report): {}",
      std::exchange(unreported_losses_, 0), describe(reason));
  }
}

} // namespace althing::detail
