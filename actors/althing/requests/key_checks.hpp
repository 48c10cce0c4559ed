#pragma once

// The part of validation that concerns keys and lock names. Each check also
// brings its argument into canonical form.

#include "althing/detail/rejections.hpp"
#include "althing/pb/registry.pb.h"

namespace althing::detail {

/// Accepts the root.
rejection check_any_key(std::string& key);

rejection check_single_key(std::string& key);

rejection check_lock(std::string_view field, std::string& name);

rejection check_put(pb::Put& put, bool has_session);

rejection check_delete(pb::Delete& erase);

rejection check_txn(pb::Txn& txn, bool has_session);

rejection check_page_bounds(const pb::Page& page);

/// For a page of keys.
rejection check_page(pb::Page& page);

rejection check_watch(pb::Watch& watch);

/// Refuses the reserved names too.
rejection check_own_lock(std::string& name);

rejection check_acquire(pb::Acquire& acquire, bool has_session);

rejection check_release(pb::Release& release);

} // namespace althing::detail
