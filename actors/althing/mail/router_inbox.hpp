#pragma once

#include "althing/detail/rejections.hpp"
#include "althing/locator.hpp"
#include "althing/mail/pending_send.hpp"
#include "althing/node/node_context.hpp"
#include "althing/node/protocol.hpp"
#include "althing/registry/facade/thread_calls.hpp"
#include "althing/shell/inline_actors.hpp"

#include <mutex>

namespace althing::detail {

/// Where other threads leave things for the router actor. Only the first wakes
/// it, so a message costs no turn of an actor on its way. A client has no
/// router actor, and asks its node to send.
class router_inbox : public std::enable_shared_from_this<router_inbox> {
public:
  struct contents {
    std::vector<pending_send_ptr> sends;
    /// Of hosted actors, by the number of the delivery.
    std::vector<std::pair<uint64_t, caf::message>> answers;
  };

  router_inbox(caf::actor_system& system,
               std::shared_ptr<const node_context> node)
    : system_(system), node_(std::move(node)) {
  }

  caf::actor_system& system() const {
    return system_;
  }

  /// Of the sends that are not yet answered.
  const std::shared_ptr<byte_gauge>& weight() const {
    return weight_;
  }

  althing::locator locator();

  void open(router_actor router);

  /// Before any handle is made.
  void set_registry(registry_service registry);

  /// Makes a request of the registry actor. `done` is called once, on any
  /// thread.
  void call(pb::Request request, std::function<void(pb::Receipt&)> done);

  /// Returns what was left.
  contents close();

  rejection post(const pending_send_ptr& item, timespan timeout);

  void post_answer(uint64_t delivery, caf::message answer);

  contents take();

  /// For a plain send, whose sender cannot be told.
  void report_loss(const caf::error& reason);

private:
  void wake(std::unique_lock<std::mutex>& lock);

  caf::actor_system& system_;
  std::shared_ptr<const node_context> node_;
  std::shared_ptr<byte_gauge> weight_ = std::make_shared<byte_gauge>(0);
  std::mutex mutex_;
  /// Null once it is closed.
  router_actor router_;
  std::optional<thread_calls> registry_;
  contents contents_;
  instant quiet_until_;
  size_t unreported_losses_ = 0;
};

} // namespace althing::detail
