#include "althing/membership/member_mirror.hpp"

#include "althing/detail/names.hpp"
#include "althing/detail/rejections.hpp"

#include <set>

namespace althing::detail {

void member_mirror::run() {
  if (node_.now() < watch_at_)
    return;
  watch_at_ = never;
  assembler_ = {};
  pb::Request request;
  auto& watch = *request.mutable_watch();
  watch.set_key(std::string{members_key});
  if (needs_listing_)
    watch.set_initial(true);
  else
    watch.set_from(revision_.next().value);
  registry_.watch(
    std::move(request),
    [this](pb::Reply& reply) {
      if (reply.has_error())
        on_end(reply.error());
    },
    [this](pb::WatchBatch& batch) { on_batch(batch); });
}

void member_mirror::on_end(const pb::Error& reason) {
  needs_listing_ = needs_listing_ || code_of(reason) == errc::compacted;
  watch_at_ = node_.now() + 50ms;
}

void member_mirror::on_batch(pb::WatchBatch& batch) {
  if (batch.has_error()) {
    on_end(batch.error());
    return;
  }
  registry_.acknowledge(batch.id());
  if (!assembler_.complete(batch))
    return;
  revision_ = althing::revision{batch.revision()};
  if (batch.synced()) {
    needs_listing_ = false;
    drop_missing(batch);
  }
  for (const auto& event : batch.events()) {
    const auto& entry = event.entry();
    observe_(event.kind() == pb::Event::REMOVE
               ? table_.remove(entry.key())
               : table_.put(entry.key(), entry.value()),
             althing::revision{entry.revision()});
  }
}

void member_mirror::drop_missing(const pb::WatchBatch& listing) {
  std::set<std::string> missing;
  for (const auto& [name, member] : table_.live())
    missing.insert(member_key(name));
  for (const auto& event : listing.events())
    missing.erase(event.entry().key());
  for (const auto& key : missing)
    observe_(table_.remove(key), revision_);
}

} // namespace althing::detail
