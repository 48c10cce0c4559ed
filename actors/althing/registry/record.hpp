#pragma once

#include "althing/ids.hpp"
#include "althing/pb/registry.pb.h"

#include <memory>
#include <string>

namespace althing::detail {

/// One version of a key. It never changes, so the keys, the history, watches
/// and snapshots all share it.
struct record {
  std::string key;
  std::string value;
  althing::revision revision;
  /// Set for ephemeral keys.
  session_id owner;

  /// What it counts toward the quota and other bounds, with bookkeeping.
  size_t weight() const {
    return key.size() + value.size() + 64;
  }

  void copy_to(pb::Entry& entry) const {
    entry.set_key(key);
    entry.set_value(value);
    entry.set_revision(revision.value);
    entry.set_owner(owner.value);
  }
};

using record_ptr = std::shared_ptr<const record>;

inline record_ptr make_record(pb::Entry&& entry) {
  return std::make_shared<const record>(
    record{std::move(*entry.mutable_key()), std::move(*entry.mutable_value()),
           revision{entry.revision()}, session_id{entry.owner()}});
}

struct change {
  pb::Event::Kind kind;
  althing::revision revision;
  /// For a removal, the last version.
  record_ptr record;

  void copy_to(pb::Event& event) const {
    event.set_kind(kind);
    record->copy_to(*event.mutable_entry());
    event.mutable_entry()->set_revision(revision.value);
  }
};

} // namespace althing::detail
