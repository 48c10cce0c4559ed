#pragma once

#include "althing/mail/rpc_client.hpp"
#include "althing/mail/target_mirror.hpp"

#include <deque>

namespace althing::detail {

/// The pending sends for one place, in order, across the actors that follow
/// each other there. It must outlive its envelopes.
class send_queue {
public:
  /// Of what is sent and not yet answered. The rest waits at the sender.
  static constexpr size_t window_weight = 2 * limits::mib;

  /// What an actor returns must go to its successor before anything newer does.
  /// A predecessor that does not answer within this is given up on.
  static constexpr timespan hand_over_patience = 100ms;

  using waker = std::function<void(const pending_send&)>;

  /// `wake` is told of each send that begins to wait, and leads to
  /// `pump`.
  send_queue(const destination_name& of, waker wake)
    : name_(of), wake_(std::move(wake)) {
  }

  /// Taking it would not put it behind a message that was sent after it.
  bool keeps_order_of(const pending_send& item) const {
    return !item.is_ordered || item.sequence > last_sequence_;
  }

  void add(pending_send_ptr item);

  /// The actor has not returned anything.
  bool trusts(const target_mirror::target& target) const {
    return target.actor != refused_by_;
  }

  /// Sends what it can to a target that it trusts and can reach.
  void pump(const target_mirror::target& target, rpc_client& rpc, instant now);

  /// What has not been sent, or has come back.
  std::deque<pending_send_ptr>& waiting() {
    return waiting_;
  }

  bool is_idle() const {
    return waiting_.empty() && unanswered_ == 0;
  }

private:
  void on_response(const pending_send_ptr& item, uint64_t actor, uint64_t turn,
                   pb::Receipt& response);

  const destination_name& name_;
  waker wake_;
  std::deque<pending_send_ptr> waiting_;
  uint64_t last_sequence_ = 0;
  uint64_t actor_ = 0;
  uint64_t refused_by_ = 0;
  /// Rises with each change of actor.
  uint64_t turn_ = 0;
  /// Of this turn.
  size_t window_ = 0;
  size_t unanswered_ = 0;
  instant switch_at_ = never;
};

} // namespace althing::detail
