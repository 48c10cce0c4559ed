#pragma once

#include "althing/detail/caf_error.hpp"
#include "althing/detail/conversions.hpp"
#include "althing/requests/caller.hpp"

#include <caf/typed_response_promise.hpp>

namespace althing::detail {

/// The watches of actors in this process. Each update is a request, and the
/// next waits for its answer, so a slow watcher's mailbox stays small.
class local_watches {
public:
  /// Sends the update, and reports whether the watcher handled it.
  using courier = std::function<void(const caf::actor&, watch_update,
                                     std::function<void(bool)>)>;

  local_watches(caf::scheduled_actor* self, caller& registry, courier deliver)
    : registry_(registry), deliver_(std::move(deliver)), monitors_(self) {
  }

  void start(watch_request request, caf::actor watcher,
             caf::typed_response_promise<watch_started> promise);

  void cancel(watch_id id);

private:
  struct watch {
    caf::actor watcher;
    batch_assembler assembler;
    revision resume_from;
  };

  void on_batch(pb::WatchBatch& batch);

  caller& registry_;
  courier deliver_;
  shim::monitors monitors_;
  std::map<watch_id, watch> watches_;
};

} // namespace althing::detail
