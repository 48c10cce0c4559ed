#pragma once

// Between the public structs and their Protobuf form.

#include "althing/keys.hpp"
#include "althing/leaders.hpp"
#include "althing/locks.hpp"
#include "althing/members.hpp"
#include "althing/pb/registry.pb.h"
#include "althing/sessions.hpp"
#include "althing/transactions.hpp"
#include "althing/watches.hpp"

namespace althing::detail {

using label_list = google::protobuf::RepeatedPtrField<pb::Member::Label>;

/// Rounds up, and turns a negative span into 0.
uint64_t to_milliseconds(timespan span);

pb::Role to_pb(member_role role);
pb::NodeAddress to_pb(const node_address& node);
pb::Claim to_pb(const claim& from);
label_list to_pb(const label_map& labels);

pb::Request to_pb(put_request request);
pb::Request to_pb(get_request request);
pb::Request to_pb(exists_request request);
pb::Request to_pb(delete_request request);
pb::Request to_pb(children_request request);
pb::Request to_pb(list_request request);
pb::Request to_pb(const open_session_request& request);
pb::Request to_pb(renew_session_request request);
pb::Request to_pb(close_session_request request);
pb::Request to_pb(watch_request request);
pb::Request to_pb(const pick_request& request);
pb::Request to_pb(status_request request);
pb::Request to_pb(transfer_request request);
pb::Request to_pb(ready_request request);
pb::Request to_pb(const sessions_request& request);
pb::Request to_pb(txn_request request);
pb::Request to_pb(acquire_request request);
pb::Request to_pb(release_request request);
pb::Request to_pb(lock_info_request request);
pb::Request to_pb(locks_request request);

claim from_pb(const pb::Claim& from);
lock_info from_pb(const pb::Lock& from);
grant grant_of(const pb::Claim& held);
watch_update from_pb(pb::WatchBatch&& whole);
key_type from_pb(pb::KeyType type);
node_address from_pb(const pb::NodeAddress& node);
member from_pb(const pb::Member& from);
leader_changed from_pb(const pb::ClusterView& view);
entry from_pb(pb::Entry&& from);
event from_pb(pb::Event&& from);

/// Each takes the result out of a reply that holds no error.
void unpack(pb::Reply& from, empty_result& to);
void unpack(pb::Reply& from, put_result& to);
void unpack(pb::Reply& from, entry& to);
void unpack(pb::Reply& from, exists_result& to);
void unpack(pb::Reply& from, delete_result& to);
void unpack(pb::Reply& from, children_result& to);
void unpack(pb::Reply& from, list_result& to);
void unpack(pb::Reply& from, session& to);
void unpack(pb::Reply& from, node_status& to);
void unpack(pb::Reply& from, leadership& to);
void unpack(pb::Reply& from, sessions_result& to);
void unpack(pb::Reply& from, txn_result& to);
void unpack(pb::Reply& from, grant& to);
void unpack(pb::Reply& from, lock_info& to);
void unpack(pb::Reply& from, locks_result& to);

} // namespace althing::detail
