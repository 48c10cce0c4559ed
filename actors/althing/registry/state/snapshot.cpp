#include "althing/registry/state/snapshot.hpp"

#include "althing/detail/check.hpp"
#include "althing/detail/names.hpp"
#include "althing/registry/modules/level_rules.hpp"
#include "althing/registry/state/field_writer.hpp"
#include "althing/registry/state/writes.hpp"

namespace althing::detail {

namespace {

void restore_counters(registry_state& state,
                      const pb::SnapshotPart::Counters& counters) {
  ALTHING_CHECK(std::max({counters.revision(), counters.cluster_time_us(),
                          counters.last_session(), last_client_in(counters),
                          counters.last_sequence()})
                < counter_bound);
  state.revision = revision{counters.revision()};
  state.time = cluster_time{static_cast<int64_t>(counters.cluster_time_us())};
  state.last_session = session_id{counters.last_session()};
  state.last_client = last_client_in(counters);
  state.last_sequence = counters.last_sequence();
  state.history = history{revision{counters.oldest_revision()}};
}

/// The history's version of a key is often the current one, and is shared.
void restore_change(registry_state& state, const pb::Event& event) {
  auto at = revision{event.entry().revision()};
  const auto& earlier = state.history.changes();
  ALTHING_CHECK(!check_key(event.entry().key()) && at <= state.revision
                && (earlier.empty() || earlier.back().revision <= at));
  auto version = state.keys.find(event.entry().key());
  // A key may change twice in one revision.
  if (!version || version->revision != at
      || version->value() != event.entry().value()
      || version->owner.value != event.entry().owner())
    version = record_ptr{event.entry()};
  state.history.add({event.kind(), at, std::move(version)});
}

} // namespace

snapshot_writer::snapshot_writer(registry_state& state)
  : snapshot_writer(state, head_only{}) {
  history_ = state.history.changes();
  save_retries(state);
  keys_.frozen = &state.keys;
  keys_.frozen->freeze();
  rows_.frozen = &state.entities.rows();
  rows_.frozen->freeze();
}

snapshot_writer snapshot_writer::for_backup(const registry_state& state) {
  snapshot_writer writer{state, head_only{}};
  for (auto root : {reserved_key, std::string_view{"/"}})
    state.keys.visit_tree(root, {}, [&writer](const record_ptr& each) {
      writer.keys_.listed.push_back(each);
      return true;
    });
  state.entities.rows().visit_from({}, [&writer](const record_ptr& each) {
    writer.rows_.listed.push_back(each);
    return true;
  });
  return writer;
}

snapshot_writer::snapshot_writer(const registry_state& state, head_only)
  : part_weight_(state.bounds.snapshot_part_weight), head_(part_weight_) {
  auto& counters = *head_.parts.front().mutable_counters();
  counters.set_revision(state.revision.value);
  counters.set_cluster_time_us(static_cast<uint64_t>(state.time.count()));
  counters.set_last_session(state.last_session.value);
  counters.set_level(state.level.value);
  set_last_client(counters, state.last_client);
  counters.set_last_sequence(state.last_sequence);
  counters.set_oldest_revision(state.history.oldest().value);

  for (const auto* each : all_modules())
    if (each->save != nullptr)
      each->save(state, head_);
}

void snapshot_writer::save_retries(const registry_state& state) {
  for (const auto& result : state.idempotency.results())
    *head_.with_room(result.id().key().size() + result.reply().size() + 64)
       .add_idempotent_results()
      = result;
  for (const auto& client : state.retries.clients()) {
    auto start_client = [&client](pb::SnapshotPart& part) {
      auto& stored = *part.add_clients();
      stored.set_id(client.id);
      stored.set_nonce(client.nonce);
      stored.set_floor(client.floor);
    };
    start_client(head_.with_room());
    for (const auto& [sequence, reply] : client.results) {
      // One client's results may continue in the next part.
      auto& part = head_.with_room(reply.bytes.size());
      if (part.clients().empty())
        start_client(part);
      auto& result = *part.mutable_clients()->rbegin()->add_results();
      result.set_sequence(sequence);
      result.set_reply(reply.bytes);
      result.set_weight(reply.fixed_weight);
    }
  }
}

record_ptr snapshot_writer::source::next() {
  record_ptr found;
  if (frozen != nullptr) {
    found = frozen->thaw_next();
  } else if (!listed.empty()) {
    found = std::move(listed.front());
    listed.pop_front();
  }
  is_done = !found;
  return found;
}

std::string snapshot_writer::next_part() {
  if (!head_.parts.empty()) {
    auto head = head_.parts.front().SerializeAsString();
    head_.parts.pop_front();
    return head;
  }
  std::string part;
  part.reserve(std::min(part_weight_, limits::mib));
  size_t weight = 0;
  pb::Event event;
  while (!keys_.is_done && weight < part_weight_) {
    if (auto next = keys_.next()) {
      next->copy_to(*event.mutable_entry());
      append_field(part, pb::SnapshotPart::kEntriesFieldNumber, event.entry());
      weight += next->weight();
      weight_saved_ += next->weight();
    }
  }
  pb::Row row;
  while (!rows_.is_done && weight < part_weight_) {
    if (auto next = rows_.next()) {
      entity_table::copy_row(*next, 0, row);
      append_field(part, pb::SnapshotPart::kRowsFieldNumber, row);
      weight += next->weight();
      weight_saved_ += next->weight();
    }
  }
  for (; !history_.empty() && weight < part_weight_; history_.pop_front()) {
    history_.front().copy_to(event);
    append_field(part, pb::SnapshotPart::kHistoryFieldNumber, event);
    weight += history_.front().record->weight();
  }
  return part;
}

// Release 0.1.0 would drop the level from a snapshot without a word, but it
// refuses a counter that is out of bounds.
void set_last_client(pb::SnapshotPart::Counters& counters, uint64_t id) {
  counters.set_last_client(counters.level() > 0 ? id ^ counter_bound : id);
}

uint64_t last_client_in(const pb::SnapshotPart::Counters& counters) {
  auto stored = counters.last_client();
  return counters.level() > 0 ? stored ^ counter_bound : stored;
}

void restore_part(registry_state& state, const std::string& bytes) {
  pb::SnapshotPart part;
  ALTHING_CHECK(part.ParseFromString(bytes));
  raise_level(state, cluster_level{part.counters().level()});
  require_understood(state, schema::snapshot_part, bytes);
  if (part.has_counters())
    restore_counters(state, part.counters());
  for (const auto* each : all_modules())
    if (each->load != nullptr)
      each->load(state, part);
  for (auto& stored : *part.mutable_clients()) {
    state.retries.add(stored.id(), stored.nonce(), stored.floor());
    for (auto& result : *stored.mutable_results())
      state.retries.remember(
        result.sequence(),
        {std::move(*result.mutable_reply()), result.weight()});
  }
  for (const auto& entry : part.entries()) {
    record_ptr restored{entry};
    auto is_new = state.keys.put(restored) == nullptr;
    ALTHING_CHECK(is_new);
    if (restored->owner) {
      ALTHING_CHECK(state.sessions.all().contains(restored->owner));
      state.sessions.at(restored->owner).keys.emplace(restored->key());
    }
    state.index(*restored, true);
  }
  for (auto& result : *part.mutable_idempotent_results())
    state.idempotency.add(std::move(result));
  for (const auto& event : part.history())
    restore_change(state, event);
}

} // namespace althing::detail
