#pragma once

// Between the public structs and their Protobuf form.

#include "althing/entities.hpp"
#include "althing/jobs.hpp"
#include "althing/keys.hpp"
#include "althing/leaders.hpp"
#include "althing/locks.hpp"
#include "althing/members.hpp"
#include "althing/metrics.hpp"
#include "althing/named_actors.hpp"
#include "althing/pb/registry.pb.h"
#include "althing/request_list.hpp"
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

pb::Request to_pb(watch_request request);
pb::Request to_pb(const pick_member_request& request);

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

/// `unpack` takes the result out of a reply that holds no error.
#define ALTHING_CONVERSIONS(type)                                              \
  pb::Request to_pb(type request);                                             \
  void unpack(pb::Reply& from, type::result& to);
ALTHING_REQUESTS(ALTHING_CONVERSIONS, ALTHING_LEFT_OUT)
#undef ALTHING_CONVERSIONS

} // namespace althing::detail
