#include "althing/registry/facade/local_watches.hpp"

namespace althing::detail {

void local_watches::start(watch_request request, caf::actor watcher,
                          promise_of<watch_started> promise) {
  auto is_listing = request.initial;
  auto on_start = [this, promise, is_listing](pb::Reply& reply) mutable {
    watch_started started{watch_id{reply.id()}, revision{reply.revision()}};
    if (reply.has_error()) {
      cancel(started.id);
      promise.deliver(to_caf_error(reply.error()));
      return;
    }
    if (auto found = watches_.find(started.id);
        found != watches_.end() && !is_listing)
      found->second.resume_from = started.revision.next();
    promise.deliver(started);
  };
  auto id = watch_id{
    registry_.watch(to_pb(std::move(request)), std::move(on_start),
                    [this](pb::WatchBatch& batch) { on_batch(batch); })};
  monitors_.add(watcher, id.value,
                [this, id](const caf::error&) { cancel(id); });
  watches_[id].watcher = std::move(watcher);
}

void local_watches::cancel(watch_id id) {
  if (auto removed = watches_.extract(id)) {
    monitors_.remove(removed.mapped().watcher, id.value);
    registry_.cancel(id.value);
  }
}

void local_watches::on_batch(pb::WatchBatch& batch) {
  auto id = watch_id{batch.id()};
  auto& target = watches_.at(id);
  if (batch.has_error()) {
    shim::anon_send(target.watcher, watch_ended{id, to_caf_error(batch.error()),
                                                target.resume_from});
    cancel(id);
    return;
  }
  if (target.assembler.complete(batch))
    target.resume_from = revision{batch.revision()}.next();
  if (batch.partial() || (batch.events().empty() && !batch.synced())) {
    registry_.acknowledge(id.value);
    return;
  }
  deliver_(target.watcher, from_pb(std::move(batch)),
           [this, id](bool was_handled) {
             if (was_handled)
               registry_.acknowledge(id.value);
             else
               cancel(id);
           });
}

} // namespace althing::detail
