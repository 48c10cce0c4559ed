#include "althing/membership/member_mirror.hpp"

#include "althing/detail/names.hpp"

#include <set>

namespace althing::detail {

void member_mirror::start(caller& registry,
                          std::function<void(const pb::WatchBatch&)> share) {
  auto changed = [this, share = std::move(share)](const pb::WatchBatch& batch) {
    on_batch(batch);
    if (batch.synced() || !batch.events().empty())
      share(batch);
  };
  watch_ = resuming_watch::start(
    registry,
    resuming_watch::listing_of(std::string{members_key}, pb::Watch::TREE),
    resuming_watch::handlers{.changed = changed, .relists = true});
}

void member_mirror::on_batch(const pb::WatchBatch& batch) {
  revision_ = althing::revision{batch.revision()};
  if (batch.synced())
    drop_missing(batch);
  for (const auto& event : batch.events()) {
    const auto& entry = event.entry();
    changed_at_ = std::max(changed_at_, althing::revision{entry.revision()});
    auto change = event.kind() == pb::Event::REMOVE
                    ? table_.remove(entry.key())
                    : table_.put(entry.key(), entry.value());
    change.ending = event.ending();
    observe_(change, althing::revision{entry.revision()});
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
