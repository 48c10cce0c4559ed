#pragma once

#include "althing/coordination/resuming_watch.hpp"

namespace althing::detail {

/// One acquire, with its wait. It watches only its own claim, so a release
/// wakes nobody else. An acquire that its owner drops, or whose outcome is
/// unknown, is undone: no claim is left that nobody knows of.
class lock_claim : public task<lock_claim> {
public:
  struct handlers {
    /// Gets the grant, or an error.
    caller::reply_handler decided{};
    /// If set, the grant lasts only as long as this task, and its loss is told.
    std::function<void()> lost{};
  };

  lock_claim(caller& registry, pb::Request acquire, handlers on)
    : task(registry), request_(std::move(acquire)), on_(std::move(on)) {
  }

  ~lock_claim();

  void begin();

  /// Ends the wait as if its time were up.
  void stop_waiting();

  /// Gives up the grant or the wait. Nothing is reported from here on.
  void release(caller::reply_handler released);

  /// Leaves a grant to whoever is releasing it.
  void disown();

  bool is_held() const {
    return phase_ == phase::held;
  }

  /// Set from the answer to the acquire on.
  const pb::Claim& claim() const {
    return claim_;
  }

private:
  enum class phase {
    acquiring,
    waiting,
    /// The journal decides whether the wait ended in a grant.
    settling,
    held,
    over,
  };

  void on_acquired(pb::Reply& reply);
  void follow();
  void on_batch(pb::WatchBatch& batch);
  void on_watch_ended(const pb::Error& reason);
  void settle();
  void on_settled(pb::Reply& reply);
  void decide(pb::Reply& reply);
  void report_loss();

  pb::Request request_;
  handlers on_;
  phase phase_ = phase::acquiring;
  instant started_at_;
  pb::Claim claim_;
  bool is_gone_ = false;
  bool is_cancelled_ = false;
  std::shared_ptr<resuming_watch> watch_;
};

} // namespace althing::detail
