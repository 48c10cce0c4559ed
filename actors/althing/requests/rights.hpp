#pragma once

// Who may make a request: the choices for the table of operations.

#include "althing/detail/rejections.hpp"
#include "althing/node/link.hpp"

namespace althing::detail {

rejection anyone(const pb::Request&, const link&);

/// For the requests that only a member's own actors make.
rejection members_only(const pb::Request&, const link& from);

rejection voters_only(const pb::Request&, const link& from);

rejection no_client(const pb::Request&, const link& from);

/// `act` ends the sentence "only an admin's certificate may".
rejection admin_only(const link& from, std::string_view act);

/// For a delete, a transaction or a release.
rejection admin_if_forced(const pb::Request& request, const link& from);

/// An import, or a change to a parked message, is not for a handler to refuse.
rejection admin_if_past_handlers(const pb::Request& request, const link& from);

/// An admin removes a voter, and a voter enlists itself.
rejection may_change_voters(const pb::Request& request, const link& from);

} // namespace althing::detail
