#pragma once

// Between the public structs and their Protobuf form.

#include "althing/jobs.hpp"
#include "althing/keys.hpp"
#include "althing/leaders.hpp"
#include "althing/locks.hpp"
#include "althing/members.hpp"
#include "althing/metrics.hpp"
#include "althing/named_actors.hpp"
#include "althing/pb/registry.pb.h"
#include "althing/sessions.hpp"
#include "althing/transactions.hpp"
#include "althing/watches.hpp"

namespace althing::detail {

using label_list = google::protobuf::RepeatedPtrField<pb::Label>;

/// Rounds up, and turns a negative span into 0.
uint64_t to_milliseconds(timespan span);

pb::Request request_with(const call_options& options, bool stale = false);

pb::Role to_pb(member_role role);

inline const char* role_name(pb::Role role) {
  return role == pb::VOTER ? "voter" : "worker";
}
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
pb::Request to_pb(const pick_member_request& request);
pb::Request to_pb(status_request request);
pb::Request to_pb(transfer_request request);
pb::Request to_pb(const remove_voter_request& request);
pb::Request to_pb(const voters_request& request);
pb::Request to_pb(ready_request request);
pb::Request to_pb(const sessions_request& request);
pb::Request to_pb(txn_request request);
pb::Request to_pb(acquire_request request);
pb::Request to_pb(release_request request);
pb::Request to_pb(get_lock_request request);
pb::Request to_pb(locks_request request);
pb::Request to_pb(put_job_request request);
pb::Request to_pb(const start_job_request& request);
pb::Request to_pb(const stop_job_request& request);
pb::Request to_pb(const delete_job_request& request);
pb::Request to_pb(const get_job_request& request);
pb::Request to_pb(const job_exists_request& request);
pb::Request to_pb(const jobs_request& request);
pb::Request to_pb(const drain_request& request);
pb::Request to_pb(const rebalance_request& request);
pb::Request to_pb(const loads_request& request);
pb::Request to_pb(call_job_request request);
pb::Request to_pb(const get_name_request& request);
pb::Request to_pb(const pick_actor_request& request);
pb::Request to_pb(const names_request& request);
pb::Request to_pb(const metrics_request& request);
pb::Request to_pb(const pull_request& request);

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
label_map from_pb(const label_list& from);
registration from_pb(const pb::Registration& from);
name_info from_pb(const pb::Name& from);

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
void unpack(pb::Reply& from, voters_result& to);
void unpack(pb::Reply& from, sessions_result& to);
void unpack(pb::Reply& from, txn_result& to);
void unpack(pb::Reply& from, grant& to);
void unpack(pb::Reply& from, lock_info& to);
void unpack(pb::Reply& from, locks_result& to);
void unpack(pb::Reply& from, job_version& to);
void unpack(pb::Reply& from, job_info& to);
void unpack(pb::Reply& from, job_exists_result& to);
void unpack(pb::Reply& from, jobs_result& to);
void unpack(pb::Reply& from, member_load& to);
void unpack(pb::Reply& from, loads_result& to);
void unpack(pb::Reply& from, call_job_result& to);
void unpack(pb::Reply& from, name_info& to);
void unpack(pb::Reply& from, registration& to);
void unpack(pb::Reply& from, names_result& to);
void unpack(pb::Reply& from, metrics_result& to);
void unpack(pb::Reply& from, pull_result& to);

} // namespace althing::detail
