#include "althing/registry/modules/session_rules.hpp"

#include "althing/detail/names.hpp"
#include "althing/registry/modules/placement_rules.hpp"
#include "althing/registry/state/edit.hpp"

namespace althing::detail {

namespace {

session_id add_session(registry_state& state, const pb::OpenSession& request) {
  auto id = ++state.last_session;
  state.sessions.add(id, {make_secret(id, request.salt()),
                          std::chrono::milliseconds{request.ttl_ms()},
                          state.time,
                          {}});
  return id;
}

pb::VoterList voters_in(const registry_state& state) {
  auto stored = state.keys.find(members_key);
  return stored ? stored->parse<pb::VoterList>() : pb::VoterList{};
}

bool is_voter(const registry_state& state, const std::string& name) {
  auto list = voters_in(state);
  return std::any_of(list.voters().begin(), list.voters().end(),
                     [&name](const auto& x) { return x.name() == name; });
}

} // namespace

session_id session_named_by(const pb::Request& request) {
  if (request.has_renew_session())
    return session_id{request.renew_session().id()};
  if (request.has_close_session())
    return session_id{request.close_session().id()};
  return session_of(request.session());
}

rejection open_session(registry_state& state, const pb::OpenSession& request,
                       pb::Reply& reply) {
  if (state.sessions.all().size() >= state.bounds.sessions)
    return reject::with(errc::overloaded, "there are too many sessions");
  auto id = add_session(state, request);
  renew_session(state, id, reply);
  reply.mutable_session()->set_secret(state.sessions.at(id).secret);
  return std::nullopt;
}

void renew_session(registry_state& state, session_id id, pb::Reply& reply) {
  state.sessions.renew(id, state.time);
  reply.mutable_session()->set_id(id.value);
  reply.mutable_session()->set_ttl_ms(
    static_cast<uint64_t>(state.sessions.at(id).ttl.count()));
}

rejection join(registry_state& state, const pb::Join& request,
               session_id caller, pb::Reply& reply) {
  auto member = request.member();
  auto key = member_key(member.name());
  auto current = state.keys.find(key);
  auto holder = current ? current->owner : session_id{};
  // The member never heard that its last attempt succeeded.
  if (!caller && holder
      && !state.sessions.authenticate(
        holder, make_secret(holder, request.session().salt())))
    caller = holder;
  // Members are indexed by their sessions.
  if (holder != caller && state.jobs.members().contains(caller))
    return reject::with(errc::forbidden, "the session is another member's");
  // A voter's directory proves that its earlier run is over, and etcd's voter
  // list ends that run. For a worker, only the end of its session proves it.
  if (member.role() != pb::VOTER) {
    if (is_voter(state, member.name()))
      return reject::invalid_argument("name", "is that of a voter");
    if (holder && holder != caller)
      return reject::not_owner(key, holder, caller);
  } else if (caller && holder != caller && !is_voter(state, member.name())) {
    // It was removed while this was on its way, and must not be listed again.
    renew_session(state, caller, reply);
    return std::nullopt;
  }
  if (!caller)
    caller = add_session(state, request.session());
  if (request.leaving())
    member.set_status(pb::Member::DRAINING);
  else if (holder == caller)
    member.set_status(state.jobs.members().at(caller).status());
  edit change{state};
  if (auto value = member.SerializeAsString();
      holder != caller || value != current->value()) {
    change.put(key, value, caller);
    if (state.rebalance_on_join && !request.leaving()
        && state.jobs.job_count() > 0)
      request_rebalance(change);
  }
  renew_session(state, caller, reply);
  return std::nullopt;
}

void set_voters(registry_state& state, const pb::VoterList& voters) {
  auto value = voters.SerializeAsString();
  auto current = state.keys.find(members_key);
  if (current && current->value() == value)
    return;
  auto before = voters_in(state);
  edit change{state};
  change.put(members_key, value, session_id{});
  // Its session stays, as it may still be running what stands on that.
  for (const auto& voter : before.voters())
    if (auto member = state.keys.find(member_key(voter.name()));
        member && !is_voter(state, voter.name()))
      change.erase(member);
}

} // namespace althing::detail
