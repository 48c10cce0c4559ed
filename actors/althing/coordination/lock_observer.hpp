#pragma once

#include "althing/coordination/resuming_watch.hpp"

#include <map>
#include <vector>

namespace althing::detail {

/// Reports a lock's holders and waiters, at first and after each change.
class lock_observer : public task<lock_observer> {
public:
  struct handlers {
    caller::reply_handler started{};
    /// Never empty. The next call waits for `acknowledge`.
    std::function<void(std::vector<pb::Lock>)> changed{};
    std::function<void(const pb::Error&)> ended{};
    /// As for a `resuming_watch`.
    bool outlasts_outages = true;
  };

  /// `request` is a read of the lock.
  lock_observer(caller& registry, pb::Request request, handlers on)
    : task(registry), request_(std::move(request)), on_(std::move(on)) {
  }

  void begin();

  void acknowledge();

private:
  void on_batch(pb::WatchBatch& batch);
  void add_state_to(std::vector<pb::Lock>& states) const;

  pb::Request request_;
  handlers on_;
  std::shared_ptr<resuming_watch> watch_;
  std::map<std::string, pb::Claim> claims_;
};

} // namespace althing::detail
