#include "althing/mail/router_inbox.hpp"

#include "althing/detail/conversions.hpp"
#include "althing/error.hpp"
#include "althing/mail/destination.hpp"
#include "althing/mail/send_forms.hpp"

namespace althing::detail {

namespace {

/// If the registry actor drops it unanswered, the node has stopped.
class registry_call {
public:
  registry_call(pb::Request made, std::function<void(pb::Receipt&)> done)
    : request(std::move(made)), done_(std::move(done)) {
  }

  registry_call(const registry_call&) = delete;
  registry_call& operator=(const registry_call&) = delete;

  ~registry_call() {
    if (done_) {
      auto response = response_with(
        reject::with(errc::node_failed, "the node has stopped"));
      done_(response);
    }
  }

  void answer(pb::Reply& reply) {
    pb::Receipt response;
    if (reply.has_error())
      *response.mutable_error() = std::move(*reply.mutable_error());
    else if (reply.has_entity())
      *response.mutable_entity() = std::move(*reply.mutable_entity());
    else
      response = std::move(*reply.mutable_receipt());
    std::exchange(done_, nullptr)(response);
  }

  pb::Request request;

private:
  std::function<void(pb::Receipt&)> done_;
};

} // namespace

locator router_inbox::locator() {
  althing::locator result;
  result.inbox_ = shared_from_this();
  return result;
}

void router_inbox::open(router_actor router) {
  std::lock_guard lock{mutex_};
  router_ = std::move(router);
}

void router_inbox::set_registry(registry_service registry) {
  registry_.emplace(std::move(registry));
}

void router_inbox::call(pb::Request request,
                        std::function<void(pb::Receipt&)> done) {
  registry_->post(
    [made = std::make_shared<registry_call>(
       std::move(request), std::move(done))](caller& registry, task_store&) {
      registry.call(std::move(made->request),
                    [made](pb::Reply& reply) { made->answer(reply); });
    });
}

router_inbox::contents router_inbox::close() {
  std::lock_guard lock{mutex_};
  router_ = nullptr;
  return std::exchange(contents_, {});
}

rejection router_inbox::post(const pending_send_ptr& item, timespan timeout) {
  if (node_->role == pb::CLIENT) {
    auto request
      = request_with({std::min<timespan>(timeout, limits::max_timeout)});
    *request.mutable_send() = request_for(*item);
    call(std::move(request), std::move(item->done));
    return std::nullopt;
  }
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
