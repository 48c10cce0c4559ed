#pragma once

#include "althing/coordination/resuming_watch.hpp"

namespace althing::detail {

/// Reports the actors under a name, at first and after changes. It has the
/// shape of a `lock_observer`.
class name_observer : public task<name_observer> {
public:
  struct handlers {
    caller::reply_handler started{};
    /// Gets only the latest state. The next call waits for `acknowledge`.
    std::function<void(std::vector<pb::Name>)> changed{};
    std::function<void(const pb::Error&)> ended{};
  };

  /// `request` is a lookup of the name.
  name_observer(caller& registry, pb::Request request, handlers on)
    : task(registry), request_(std::move(request)), on_(std::move(on)) {
  }

  void begin();

  void acknowledge();

private:
  void on_batch(pb::WatchBatch& batch);

  pb::Request request_;
  handlers on_;
  std::shared_ptr<resuming_watch> watch_;
  std::map<std::string, pb::Registration> actors_;
};

} // namespace althing::detail
