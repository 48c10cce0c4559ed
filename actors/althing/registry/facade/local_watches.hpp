#pragma once

#include "althing/registry/facade/delivery.hpp"
#include "althing/requests/batch_assembler.hpp"
#include "althing/requests/caller.hpp"

namespace althing::detail {

/// The watches of actors in this process. Each update is a request, and the
/// next waits for its answer, so a slow watcher's mailbox stays small.
class local_watches {
public:
  local_watches(caller& registry, shim::monitors& monitors,
                update_sender<watch_update> deliver)
    : registry_(registry), deliver_(std::move(deliver)), monitors_(monitors) {
  }

  void start(watch_request request, caf::actor watcher,
             promise_of<watch_started> promise);

  void cancel(watch_id id);

private:
  struct watch {
    caf::actor watcher;
    batch_assembler assembler;
    revision resume_from;
  };

  void on_batch(pb::WatchBatch& batch);

  caller& registry_;
  update_sender<watch_update> deliver_;
  shim::monitors& monitors_;
  std::map<watch_id, watch> watches_;
};

} // namespace althing::detail
