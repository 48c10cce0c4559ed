#pragma once

// Between a message on its way and the requests by which others ask for one.

#include "althing/mail/pending_send.hpp"

namespace althing::detail {

/// These two take the contents, and leave `done` to the caller.
pending_send_ptr send_from(pb::Call& call);
pending_send_ptr send_from(pb::Send& send);

/// For a client, whose node sends in its place. It takes the payload.
pb::Send request_for(pending_send& item);

} // namespace althing::detail
