#pragma once

#include "althing/detail/link.hpp"
#include "althing/detail/rejections.hpp"

namespace althing::detail {

/// The request goes through the journal.
bool is_write(const pb::Request& request);

/// The first member that gets the request sees to it, and not its registry.
bool is_errand(const pb::Request& request);

/// Other callers' load must not end a session, nor keep a lock from being
/// freed.
bool is_vital(const pb::Request& request);

/// Refuses what only an admin may do.
rejection check_client_rights(const pb::Request& request);

/// Brings a request into its canonical form, and checks all that needs no
/// state. Every node on its way does so: none trusts the one before.
rejection validate(pb::Request& request, const link& from);

} // namespace althing::detail
