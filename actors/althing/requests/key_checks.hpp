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

} // namespace althing::detail
