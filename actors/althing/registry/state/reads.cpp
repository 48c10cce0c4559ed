#include "althing/registry/state/reads.hpp"

#include "althing/detail/names.hpp"
#include "althing/membership/member_table.hpp"
#include "althing/registry/modules/count_rules.hpp"
#include "althing/registry/modules/job_reads.hpp"
#include "althing/registry/modules/lock_rules.hpp"
#include "althing/registry/modules/member_rules.hpp"
#include "althing/registry/modules/name_rules.hpp"
#include "althing/registry/state/page_budget.hpp"

#include <fmt/core.h>

namespace althing::detail {

namespace {

void get(const key_store& keys, const std::string& key, pb::Reply& reply) {
  if (auto found = keys.find(key))
    found->copy_to(*reply.add_entries());
  else
    *reply.mutable_error()
      = reject::with(errc::not_found, fmt::format("{} does not exist", key));
}

void exists(const key_store& keys, const std::string& key, pb::Reply& reply) {
  if (auto found = keys.find(key))
    reply.add_entries()->set_revision(found->revision.value);
}

void children(const key_store& keys, const pb::Page& page, pb::Reply& reply) {
  page_budget budget{page};
  for (auto child = keys.next_child(page.key(), page.after()); child;
       child = keys.next_child(page.key(), *child)) {
    if (page.key() == "/" && *child == reserved_key.substr(1))
      continue;
    if (!budget.take(child->size(), reply))
      return;
    reply.add_children(*child);
  }
}

void list(const key_store& keys, const pb::Page& page, pb::Reply& reply) {
  page_budget budget{page};
  keys.visit_tree(page.key(), page.after(), [&](const record_ptr& found) {
    if (!budget.take(found->weight(), reply))
      return false;
    found->copy_to(*reply.add_entries());
    return true;
  });
}

void sessions(const session_table& table, const pb::Page& page,
              pb::Reply& reply) {
  page_budget budget{page};
  auto after = session_id{parse_number(page.after()).value_or(0)};
  for (auto at = table.all().upper_bound(after);
       at != table.all().end() && budget.take(0, reply); ++at) {
    auto& listed = *reply.add_sessions();
    listed.set_id(at->first.value);
    listed.set_ttl_ms(static_cast<uint64_t>(at->second.ttl.count()));
    const auto& keys = at->second.keys;
    auto claims = descendant_prefix(locks_key);
    for (auto key = keys.lower_bound(claims);
         key != keys.end() && key->starts_with(claims); ++key)
      listed.set_locks(listed.locks() + 1);
    listed.set_keys(keys.size() - listed.locks());
  }
}

rejection dispatch(const registry_state& state, const pb::Request& request,
                   environment& env, pb::Reply& reply) {
  switch (request.operation_case()) {
    case pb::Request::kGet:
      get(state.keys, request.get().key(), reply);
      break;
    case pb::Request::kExists:
      exists(state.keys, request.exists().key(), reply);
      break;
    case pb::Request::kChildren:
      children(state.keys, request.children(), reply);
      break;
    case pb::Request::kList:
      list(state.keys, request.list(), reply);
      break;
    case pb::Request::kSessions:
      sessions(state.sessions, request.sessions(), reply);
      break;
    case pb::Request::kLock:
      return read_lock(state, request.lock().key(), reply);
    case pb::Request::kLocks:
      read_locks(state.locks, request.locks(), reply);
      break;
    case pb::Request::kJob:
      return read_job(state, request.job(), reply);
    case pb::Request::kJobs:
      read_jobs(state, request.jobs(), reply);
      break;
    case pb::Request::kLoads:
      return read_loads(state, request.loads().key(), reply);
    case pb::Request::kLookup:
      return read_name(state.keys, request.lookup().key(), reply);
    case pb::Request::kPickActor:
      return pick_actor(state.keys, request.pick_actor().key(), env, reply);
    case pb::Request::kNames:
      read_names(state.keys, request.names(), reply);
      break;
    case pb::Request::kSavedCounts:
      return read_saved_counts(state, request.saved_counts(), reply);
    case pb::Request::kPick:
      reply = members_in(state.keys).pick(request.pick(), env);
      break;
    default:
      reply = members_in(state.keys).list();
  }
  return std::nullopt;
}

} // namespace

pb::Reply answer_read(const registry_state& state, const pb::Request& request,
                      environment& env) {
  pb::Reply reply;
  if (auto refused = dispatch(state, request, env, reply))
    *reply.mutable_error() = std::move(*refused);
  reply.set_revision(state.revision.value);
  return reply;
}

} // namespace althing::detail
