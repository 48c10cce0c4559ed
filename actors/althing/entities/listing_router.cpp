#include "althing/entities/listing_router.hpp"

namespace althing::detail {

namespace {

constexpr size_t gathered_target_bytes = 2 * limits::mib;
/// The most shards that one listing asks at once.
constexpr uint32_t max_parts_of_listing = 16;
/// With this many parts in all, each listing asks one shard at a time.
constexpr size_t max_parts = 128;

uint64_t count_of(const pb::EntityReply& page) {
  return static_cast<uint64_t>(page.entities_size())
         + static_cast<uint64_t>(page.parked_size());
}

/// Returns the last id that it has moved, or nothing if the page is empty.
std::string append(pb::EntityReply& all, pb::EntityReply& page) {
  std::string last;
  for (auto& each : *page.mutable_entities())
    last = (*all.add_entities() = std::move(each)).id();
  for (auto& each : *page.mutable_parked())
    last = (*all.add_parked() = std::move(each)).id();
  return last;
}

pb::Reply reply_with(pb::EntityReply&& all, uint64_t limit, bool is_at_end) {
  all.set_more(count_of(all) > limit || !is_at_end);
  while (static_cast<uint64_t>(all.entities_size()) > limit)
    all.mutable_entities()->RemoveLast();
  while (static_cast<uint64_t>(all.parked_size()) > limit)
    all.mutable_parked()->RemoveLast();
  pb::Reply reply;
  *reply.mutable_entity() = std::move(all);
  return reply;
}

} // namespace

listing_router::listing_router(const node_context& node, rpc_client& rpc,
                               const shard_directory& directory,
                               type_resolver& resolver,
                               call_router::receiver answer)
  : node_(node), directory_(directory), answer_(std::move(answer)),
    router_(node, rpc, directory, resolver,
            [this](uint64_t id, pb::Reply&& reply) {
              on_reply(id, std::move(reply));
            }) {
}

void listing_router::submit(uint64_t id, pb::EntityRequest&& request,
                            instant deadline) {
  auto at = listings_.emplace_hint(listings_.end(), id,
                                   listing{std::move(request), deadline});
  auto& walk = at->second;
  auto& wanted = *page_in(walk.request);
  wanted.set_shard(0);
  walk.parts.push_back(ask(at, 0, wanted.after()));
}

/// With `after`, the router finds the shard.
uint64_t listing_router::ask(place at, uint32_t shard,
                             const std::string& after) {
  const auto& walk = at->second;
  auto request = walk.request;
  auto& page = *page_in(request);
  page.set_shard(shard);
  page.set_after(after);
  // One more, to learn whether there are more.
  page.set_limit(std::min<uint64_t>(page.limit() + 1 - count_of(walk.gathered),
                                    limits::page_entries));
  parts_.emplace(++last_part_, part{at->first});
  router_.submit(last_part_, std::move(request), walk.deadline);
  return last_part_;
}

void listing_router::on_reply(uint64_t part_id, pb::Reply&& reply) {
  auto& asked = parts_.at(part_id);
  if (!listings_.contains(asked.listing)) {
    parts_.erase(part_id);
    return;
  }
  asked.reply = std::move(reply);
  changed_.insert(asked.listing);
}

instant listing_router::run() {
  for (auto id : std::exchange(changed_, {}))
    if (auto at = listings_.find(id); at != listings_.end() && gather(at))
      ask_ahead(at);
  auto next = router_.run();
  return changed_.empty() ? next : node_.now();
}

bool listing_router::gather(place at) {
  auto& walk = at->second;
  auto& wanted = *page_in(walk.request);
  const auto* entry = directory_.find(walk.request.type());
  while (!walk.parts.empty() && parts_.at(walk.parts.front()).reply) {
    auto reply = std::move(*parts_.extract(walk.parts.front()).mapped().reply);
    walk.parts.pop_front();
    if (reply.has_error()) {
      finish(at, std::move(reply));
      return false;
    }
    if (entry != nullptr && !wanted.after().empty())
      wanted.set_shard(shard_after(walk.request, *entry));
    walk.gathered_bytes += reply.entity().ByteSizeLong();
    auto has_more = reply.entity().more();
    if (auto last = append(walk.gathered, *reply.mutable_entity());
        !last.empty())
      wanted.set_after(std::move(last));
    auto is_at_end = !has_more
                     && (entry == nullptr
                         || wanted.shard() + 1 >= entry->type.shard_count());
    if (is_at_end || count_of(walk.gathered) > wanted.limit()
        || walk.gathered_bytes >= gathered_target_bytes) {
      finish(at,
             reply_with(std::move(walk.gathered), wanted.limit(), is_at_end));
      return false;
    }
    if (has_more) {
      walk.parts.push_front(ask(at, wanted.shard(), wanted.after()));
    } else {
      wanted.clear_after();
      wanted.set_shard(wanted.shard() + 1);
      ++walk.finished_shards;
    }
  }
  return true;
}

void listing_router::ask_ahead(place at) {
  auto& walk = at->second;
  const auto& wanted = *page_in(walk.request);
  const auto* entry = directory_.find(walk.request.type());
  // No more than are finished, so that at most half of them are asked in vain.
  auto width = std::min(walk.finished_shards, max_parts_of_listing);
  for (auto count = static_cast<uint32_t>(walk.parts.size());
       count == 0
       || (count < width && parts_.size() < max_parts && entry != nullptr
           && wanted.shard() + count < entry->type.shard_count());
       ++count)
    walk.parts.push_back(ask(at, wanted.shard() + count, {}));
}

void listing_router::finish(place at, pb::Reply&& reply) {
  for (auto id : at->second.parts)
    if (parts_.at(id).reply)
      parts_.erase(id);
  answer_(at->first, std::move(reply));
  listings_.erase(at);
}

} // namespace althing::detail
