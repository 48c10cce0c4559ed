#include "althing/cache.hpp"

#include "althing/blocking/client_core.hpp"
#include "althing/blocking/guarded.hpp"
#include "althing/client.hpp"
#include "althing/coordination/resuming_watch.hpp"

namespace althing {

using namespace detail;

namespace {

struct mirror {
  std::map<std::string, entry> entries;
  althing::revision revision;

  void apply(watch_update update) {
    if (update.initial)
      entries.clear();
    for (auto& change : update.events) {
      auto key = change.entry.key;
      if (change.kind == event_kind::remove)
        entries.erase(key);
      else
        entries[key] = std::move(change.entry);
    }
    revision = update.revision;
  }
};

} // namespace

struct cache::state {
  task_handle<resuming_watch> task;
  std::shared_ptr<guarded<mirror>> cell = std::make_shared<guarded<mirror>>();
};

caf::expected<cache> client::cache(std::string key,
                                   const call_options& options) const {
  using state = althing::cache::state;
  std::unique_ptr<state> started{new state{task_handle<resuming_watch>{core_}}};
  auto slot = reply_slot<empty_result>::make();
  auto changed = [cell = started->cell](pb::WatchBatch& batch) {
    auto update = from_pb(std::move(batch));
    cell->update([&update](mirror& now) { now.apply(std::move(update)); });
  };
  started->task.start(
    to_pb(watch_request{
      .key = std::move(key), .initial = true, .options = options}),
    resuming_watch::handlers{
      .started = std::move(slot.first), .changed = changed, .relists = true});
  if (auto result = slot.second.get(); !result)
    return std::move(result.error());
  althing::cache filling{std::move(started)};
  // The list of voters is the first change, so no listing is at revision 0.
  if (!filling.wait_for(revision{1}, options.timeout))
    return to_caf_error(reject::with(errc::timeout));
  return filling;
}

cache::cache(std::unique_ptr<state> started) : state_(std::move(started)) {
}

cache::cache(cache&&) noexcept = default;
cache& cache::operator=(cache&&) noexcept = default;
cache::~cache() = default;

std::optional<entry> cache::get(const std::string& key) const {
  return state_->cell->read([&key](const mirror& now) -> std::optional<entry> {
    auto found = now.entries.find(key);
    if (found == now.entries.end())
      return std::nullopt;
    return found->second;
  });
}

std::vector<entry> cache::entries() const {
  return state_->cell->read([](const mirror& now) {
    std::vector<entry> all;
    all.reserve(now.entries.size());
    for (const auto& [key, each] : now.entries)
      all.push_back(each);
    return all;
  });
}

revision cache::revision() const {
  return state_->cell->read([](const mirror& now) { return now.revision; });
}

bool cache::wait_for(althing::revision wanted, timespan timeout) const {
  auto has_reached
    = [wanted](const mirror& now) { return now.revision >= wanted; };
  return state_->cell->wait(timeout, has_reached, has_reached);
}

} // namespace althing
