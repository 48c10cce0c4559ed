#pragma once

// The part of validation that concerns sessions, members and voters.

#include "althing/detail/rejections.hpp"
#include "althing/node/link.hpp"

namespace althing::detail {

constexpr size_t max_secret_bytes = 128;

rejection check_session_page(const pb::Page& page);

rejection check_new_session(const pb::OpenSession& session);

rejection check_existing_session(const pb::SessionRef& session,
                                 const std::string& secret);

/// These two fill in who the sender is from `from`, whatever it has claimed.
rejection check_join(pb::Join& join, const link& from);
rejection check_voter_change(pb::VoterChange& change, const link& from);

rejection check_transfer(pb::Transfer& transfer);

} // namespace althing::detail
