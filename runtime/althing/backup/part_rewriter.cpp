#include "althing/backup/part_rewriter.hpp"

#include "althing/detail/check.hpp"
#include "althing/detail/levels.hpp"
#include "althing/detail/names.hpp"
#include "althing/registry/state/snapshot.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace althing::detail::backup {

namespace {

/// Leaves room for years of writes before JSON numbers stop being exact.
constexpr uint64_t counter_ceiling = (uint64_t{1} << 53) - (uint64_t{1} << 48);

bool is_membership(const std::string& key) {
  return key == members_key || is_below(key, members_key);
}

} // namespace

uint64_t continue_counter(uint64_t old, uint64_t now_us) {
  if (now_us >= counter_ceiling)
    throw fatal_error{"cannot restore: the clock is centuries ahead"};
  if (old >= counter_ceiling - counter_margin)
    throw fatal_error{
      fmt::format("cannot restore: a counter is at {}, too near 2^53", old)};
  return std::max(now_us, old + counter_margin);
}

std::string part_rewriter::rewrite(const std::string& bytes) {
  pb::SnapshotPart part;
  auto is_first = parts_++ == 0;
  if (!part.ParseFromString(bytes) || part.has_counters() != is_first)
    throw fatal_error{
      fmt::format("cannot restore: part {} is no snapshot part", parts_)};
  if (is_first)
    advance(*part.mutable_counters());
  // A holder may be alive, and acts until its own deadline. So its session runs
  // out as it would have, but no secret opens it any more.
  for (auto& stored : *part.mutable_sessions()) {
    stored.mutable_session()->clear_secret();
    sessions_.emplace(stored.session().id());
  }
  summary_.sessions = sessions_.size();
  keep_entries(part);
  part.clear_clients();
  part.clear_idempotent_results();
  part.clear_history();
  return part.SerializeAsString();
}

void part_rewriter::advance(pb::SnapshotPart::Counters& counters) {
  auto next = [this](uint64_t old) { return continue_counter(old, now_us_); };
  // An older release may have written the file, and marked it as of level 0.
  summary_.level = cluster_level{counters.level()};
  if (summary_.level > newest_level)
    throw fatal_error{fmt::format("cannot restore: the data is at level {}, "
                                  "and release {} supports only level {}",
                                  counters.level(), own_release(),
                                  newest_level.value)};
  summary_.source_revision = revision{counters.revision()};
  summary_.revision = revision{next(counters.revision())};
  counters.set_revision(summary_.revision.value);
  counters.set_oldest_revision(summary_.revision.next().value);
  counters.set_last_session(next(counters.last_session()));
  set_last_client(counters, next(last_client_in(counters)));
  counters.set_last_sequence(next(counters.last_sequence()));
}

void part_rewriter::keep_entries(pb::SnapshotPart& part) {
  google::protobuf::RepeatedPtrField<pb::Entry> kept;
  for (auto& entry : *part.mutable_entries()) {
    if (is_membership(entry.key()))
      continue;
    if (entry.owner() != 0 && !sessions_.contains(session_id{entry.owner()}))
      throw fatal_error{fmt::format(
        "cannot restore: a key in part {} belongs to the unknown session {}",
        parts_, entry.owner())};
    summary_.keys += is_reserved(entry.key()) ? 0 : 1;
    kept.Add(std::move(entry));
  }
  part.mutable_entries()->Swap(&kept);
}

} // namespace althing::detail::backup
