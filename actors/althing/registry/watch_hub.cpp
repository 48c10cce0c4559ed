#include "althing/registry/watch_hub.hpp"

#include "althing/detail/names.hpp"

namespace althing::detail {

namespace {

constexpr size_t batch_weight = 256 * limits::kib;

} // namespace

bool watch_hub::watch::covers(std::string_view changed) const {
  if (changed == key)
    return scope != pb::Watch::DESCENDANTS;
  return scope != pb::Watch::KEY && is_below(changed, key)
         && (key != "/" || !is_reserved(changed));
}

pb::Reply watch_hub::start(const link_ptr& from, uint64_t id,
                           const pb::Watch& request) {
  scan();
  watch_key key{from->id, id};
  cancel(key);
  watch added{from, request.key(), request.scope(), scanned_.next(), {}, {},
              {}};
  if (request.has_from())
    added.next = revision{std::max<uint64_t>(request.from(), 1)};
  if (added.next <= scanned_)
    added.until = scanned_;
  if (watches_.size() >= max_watches)
    return refusal(
      reject::with(errc::overloaded, "there are too many watches"));
  if (added.next < state_.history.oldest())
    return refusal(reject::compacted(state_.history.oldest()));
  if (request.initial())
    if (auto refused = list_into(added))
      return refusal(*refused);
  pb::Reply reply;
  reply.set_revision(request.initial() ? 0 : added.next.previous().value);
  if (added.until || added.listed_at)
    ready_.insert(key);
  by_key_[added.key].insert(key);
  watches_.emplace(key, std::move(added));
  return reply;
}

rejection watch_hub::list_into(watch& target) {
  auto room = max_listed_keys - listed_keys_;
  state_.keys.visit_tree(target.key, {}, [&](const record_ptr& found) {
    if (target.covers(found->key()))
      target.staged.push_back({pb::Event::ADD, found->revision, found});
    return target.scope != pb::Watch::KEY && target.staged.size() <= room;
  });
  if (target.staged.size() > room)
    return reject::with(errc::overloaded, "too many listings are under way");
  listed_keys_ += target.staged.size();
  target.listed_at = scanned_;
  return std::nullopt;
}

void watch_hub::acknowledge(watch_key key) {
  auto found = watches_.find(key);
  if (found == watches_.end())
    return;
  auto& target = found->second;
  target.is_unacknowledged = false;
  if (target.until || !target.staged.empty())
    ready_.insert(key);
}

void watch_hub::cancel(watch_key key) {
  auto removed = watches_.extract(key);
  if (!removed)
    return;
  const auto& target = removed.mapped();
  if (target.listed_at)
    listed_keys_ -= target.staged.size();
  auto siblings = by_key_.find(target.key);
  siblings->second.erase(key);
  if (siblings->second.empty())
    by_key_.erase(siblings);
  ready_.erase(key);
}

void watch_hub::cancel_all_of(link_id caller) {
  for (auto key : keys_of(watches_, caller))
    cancel(key);
}

void watch_hub::end(watch_key key, const pb::Error& reason) {
  out_.end_watch(watches_.at(key).caller, key.id, reason);
  cancel(key);
}

void watch_hub::end_all(const pb::Error& reason) {
  while (!watches_.empty())
    end(watches_.begin()->first, reason);
}

void watch_hub::rescan() {
  for (auto& [key, target] : watches_) {
    if (!target.until)
      target.next = std::max(target.next, scanned_.next());
    if (target.next <= state_.revision) {
      target.until = state_.revision;
      ready_.insert(key);
    }
  }
  scanned_ = state_.revision;
}

void watch_hub::report_progress() {
  for (const auto& [key, target] : watches_)
    ready_.insert(key);
}

void watch_hub::scan() {
  const auto& changes = state_.history.changes();
  if (!watches_.empty() && scanned_ < state_.revision) {
    for (auto at = state_.history.from(scanned_.next()); at != changes.end();
         ++at) {
      std::string_view key = at->record->key();
      for (; !key.empty(); key = key.substr(0, key.rfind('/')))
        notice(*at, key);
      notice(*at, "/");
    }
  }
  scanned_ = state_.revision;
}

void watch_hub::notice(const change& latest, std::string_view watched) {
  auto found = by_key_.find(watched);
  if (found == by_key_.end())
    return;
  for (auto key : found->second) {
    auto& target = watches_.at(key);
    if (latest.revision < target.next || !target.covers(latest.record->key()))
      continue;
    if (!target.until) {
      target.next = latest.revision;
      ready_.insert(key);
    }
    target.until = latest.revision;
  }
}

void watch_hub::flush() {
  scan();
  for (auto key : std::exchange(ready_, {})) {
    auto& target = watches_.at(key);
    if (target.is_unacknowledged)
      continue;
    auto needs_history
      = target.until && target.staged.empty() && !target.listed_at;
    if (needs_history && target.next < state_.history.oldest()) {
      end(key, reject::compacted(state_.history.oldest()));
    } else if (target.caller->is_congested()) {
      ready_.insert(key);
    } else {
      if (needs_history)
        stage(target);
      send_batch(key, target);
    }
  }
}

void watch_hub::stage(watch& target) {
  size_t weight = 0;
  auto end = state_.history.from(target.until.next());
  for (auto at = state_.history.from(target.next); at != end; ++at) {
    if (weight >= batch_weight && at->revision >= target.next)
      return;
    target.next = at->revision.next();
    if (target.covers(at->record->key())) {
      target.staged.push_back(*at);
      weight += at->record->weight();
    }
  }
  target.next = std::exchange(target.until, revision{}).next();
}

void watch_hub::send_batch(watch_key key, watch& target) {
  pb::WatchBatch batch;
  batch.set_id(key.id);
  auto& staged = target.staged;
  for (size_t weight = 0; !staged.empty() && weight < batch_weight;) {
    auto sent = std::move(staged.front());
    staged.pop_front();
    weight += sent.record->weight();
    auto& event = *batch.add_events();
    sent.copy_to(event);
    if (sent.kind == pb::Event::REMOVE
        && is_below(sent.record->key(), members_key))
      event.set_ending(state_.members.ending_at(sent.revision));
    if (target.listed_at)
      --listed_keys_;
    else
      event.set_last(staged.empty() || staged.front().revision > sent.revision);
  }
  if (!staged.empty()) {
    batch.set_partial(true);
  } else if (auto listed_at = std::exchange(target.listed_at, std::nullopt)) {
    batch.set_synced(true);
    batch.set_revision(listed_at->value);
  } else {
    auto reached = target.next.previous();
    batch.set_revision(
      (target.until ? reached : std::max(reached, scanned_)).value);
  }
  target.is_unacknowledged = true;
  out_.add(target.caller, std::move(batch));
}

} // namespace althing::detail
