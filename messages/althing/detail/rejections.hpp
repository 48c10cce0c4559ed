#pragma once

// Builds errors with their details, for code that includes no CAF header.

#include "althing/errc.hpp"
#include "althing/ids.hpp"
#include "althing/pb/common.pb.h"

#include <optional>
#include <string_view>

namespace althing::detail {

/// Empty if all is well.
using rejection = std::optional<pb::Error>;

inline errc code_of(const pb::Error& error) {
  return static_cast<errc>(error.code());
}

/// The error says nothing about the request: another attempt may succeed.
bool is_unreachable(const pb::Error& error);

namespace reject {

/// Without a message, the error gets its sentence from the table.
pb::Error with(errc code, std::string_view message = {});

pb::Error not_leader(const pb::ClusterView& view);

pb::Error not_a_member(std::string_view caller);

pb::Error caller_not_leader(std::string_view caller,
                            const pb::ClusterView& view);

pb::Error outdated(uint64_t stored, uint64_t requested);

pb::Error not_owner(std::string_view key, session_id owner, session_id caller);

pb::Error type_mismatch(std::string_view key, pb::KeyType stored);

pb::Error conflict(std::string_view key, revision stored);

pb::Error not_lock_owner(std::string_view lock, session_id caller);

pb::Error fenced(std::string_view lock, revision token);

pb::Error session_expired(session_id session);

pb::Error compacted(revision oldest);

pb::Error no_server_available(std::string_view name, std::string_view message);

/// `rule` continues a sentence that starts with the field.
pb::Error invalid_argument(std::string_view field, std::string_view rule);

pb::Error too_large(std::string_view what, uint64_t limit,
                    std::string_view unit = "bytes");

pb::Error upgrade_needed(cluster_level level, cluster_level needed);

/// Cuts both texts short, and masks what is not printable.
pb::Error refused(std::string_view code, std::string_view message);

pb::Error no_such_entity_type(std::string_view name);

pb::Error no_such_job(std::string_view path);

pb::Error no_such_member(std::string_view name);

} // namespace reject

} // namespace althing::detail
