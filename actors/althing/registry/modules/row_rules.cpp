#include "althing/registry/modules/row_rules.hpp"

#include "althing/limits.hpp"

namespace althing::detail {

namespace {

constexpr size_t due_rows_per_read = 1'024;

int64_t room_in(const registry_state& state) {
  return static_cast<int64_t>(state.entity_quota_bytes)
         - static_cast<int64_t>(state.entities.total().bytes);
}

void report_room(const registry_state& state, pb::StoreResult& to) {
  if (state.entity_quota_bytes == 0)
    return;
  to.set_room(room_in(state));
  auto reserve
    = std::max<uint64_t>(state.entity_quota_bytes / 4, 64 * limits::mib);
  to.set_reserve(static_cast<int64_t>(reserve)
                 - static_cast<int64_t>(state.entities.total().bookkeeping));
}

/// The rows of one commit, under their shard's prefix.
class row_writer {
public:
  row_writer(entity_table& table, const pb::ShardCommit& commit)
    : table_(table), rows_(commit.rows()),
      key_(entity_table::prefix_of(
        {commit.lease().type(), commit.lease().shard()})) {
  }

  /// Without `is_exact`, as if all rows were new, which costs no lookup.
  int64_t growth(bool is_exact) {
    size_t added = 0;
    size_t removed = 0;
    for (const auto& row : rows_) {
      if (!counts_toward_quota(kind_of_row(row.key())))
        continue;
      if (row.has_value())
        added += row_weight(row.key().size(), row.value().size());
      if (auto before = is_exact ? table_.rows().find(key_of(row)) : nullptr)
        removed += row_weight(row.key().size(), before->value().size());
    }
    return static_cast<int64_t>(added) - static_cast<int64_t>(removed);
  }

  void apply() {
    for (const auto& row : rows_) {
      const auto& key = key_of(row);
      if (row.has_value())
        table_.put(record_ptr{key, row.value(), revision{row.due_us()}, {}});
      else if (auto before = table_.rows().find(key))
        table_.erase(before);
    }
  }

private:
  const std::string& key_of(const pb::Row& row) {
    key_.resize(entity_table::prefix_bytes);
    return key_.append(row.key());
  }

  entity_table& table_;
  const google::protobuf::RepeatedPtrField<pb::Row>& rows_;
  std::string key_;
};

pb::ShardResult::Outcome commit_shard(registry_state& state,
                                      const pb::ShardCommit& commit) {
  const auto& lease = commit.lease();
  if (state.entities.shard_under(lease) == nullptr)
    return pb::ShardResult::FENCED;
  auto latest = state.entities.progress_of(lease);
  // Otherwise the owner repeats a commit whose result it did not learn.
  if (commit.sequence() > latest.sequence) {
    row_writer rows{state.entities, commit};
    auto room = std::max<int64_t>(room_in(state), 0);
    latest = {revision{lease.token()}, commit.sequence(),
              rows.growth(false) > room && rows.growth(true) > room};
    state.entities.set_progress({lease.type(), lease.shard()}, latest);
    if (!latest.was_refused)
      rows.apply();
  }
  return latest.was_refused ? pb::ShardResult::NO_SPACE : pb::ShardResult::DONE;
}

/// Answers the reads of one request, until its reply is full.
class row_reader {
public:
  explicit row_reader(const entity_table& table) : table_(table) {
  }

  pb::ShardResult::Outcome read(const pb::ShardRead& wanted,
                                pb::ShardResult& to) {
    const auto& lease = wanted.lease();
    if (table_.shard_under(lease) == nullptr)
      return pb::ShardResult::FENCED;
    if (table_.progress_of(lease).sequence < wanted.sequence())
      return pb::ShardResult::BEHIND;
    auto prefix = entity_table::prefix_of({lease.type(), lease.shard()});
    if (wanted.has_due_by_us())
      read_due(prefix, revision{wanted.due_by_us()}, to);
    for (const auto& range : wanted.ranges()) {
      if (!read_range(prefix, range, to))
        return pb::ShardResult::PARTIAL;
      to.set_ranges_done(to.ranges_done() + 1);
    }
    return pb::ShardResult::DONE;
  }

private:
  bool is_full() const {
    return weight_ >= limits::page_bytes;
  }

  bool read_range(const std::string& prefix, const pb::ShardRead::Range& range,
                  pb::ShardResult& to) {
    auto end = prefix + range.to();
    auto left = range.limit() == 0 ? UINT32_MAX : range.limit();
    auto is_complete = true;
    table_.rows().visit_from(prefix + range.from(), [&](const record_ptr& row) {
      if (row->key() >= end)
        return false;
      is_complete = !is_full();
      if (is_complete) {
        entity_table::copy_row(*row, prefix.size(), *to.add_rows());
        weight_ += row->weight();
      }
      return is_complete && --left > 0;
    });
    return is_complete;
  }

  void read_due(const std::string& prefix, revision by, pb::ShardResult& to) {
    table_.visit_due(prefix, [&](const record_ptr& row) {
      if (row->revision > by || is_full()
          || static_cast<size_t>(to.rows_size()) == due_rows_per_read) {
        to.set_next_due_us(row->revision.value);
        return false;
      }
      auto& due = *to.add_rows();
      due.mutable_key()->assign(row->key().substr(prefix.size()));
      due.set_due_us(row->revision.value);
      weight_ += row_weight(due.key().size(), 0);
      return true;
    });
  }

  const entity_table& table_;
  size_t weight_ = 0;
};

} // namespace

void commit_shards(registry_state& state, const pb::CommitShards& request,
                   pb::Reply& reply) {
  auto& result = *reply.mutable_store();
  for (const auto& commit : request.commits())
    result.add_shards()->set_outcome(commit_shard(state, commit));
  report_room(state, result);
}

void read_shards(const registry_state& state, const pb::ReadShards& request,
                 pb::Reply& reply) {
  auto& result = *reply.mutable_store();
  row_reader reader{state.entities};
  for (const auto& wanted : request.reads()) {
    auto& found = *result.add_shards();
    found.set_outcome(reader.read(wanted, found));
  }
  report_room(state, result);
}

} // namespace althing::detail
