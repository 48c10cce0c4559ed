#include "althing/registry/reads.hpp"

#include "althing/detail/names.hpp"
#include "althing/membership/member_table.hpp"

#include <fmt/core.h>

namespace althing::detail {

namespace {

/// Says when a page is full.
class page_budget {
public:
  explicit page_budget(const pb::Page& page)
    : entries_(page.has_limit() ? page.limit() : limits::default_page_entries) {
  }

  bool take(size_t bytes, pb::Reply& reply) {
    // The first always fits, or the listing could not go on.
    if (entries_ == 0 || (bytes > bytes_ && bytes_ < limits::page_bytes)) {
      reply.set_more(true);
      return false;
    }
    --entries_;
    bytes_ -= std::min(bytes, bytes_);
    return true;
  }

private:
  uint64_t entries_;
  size_t bytes_ = limits::page_bytes;
};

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

void lock(const lock_table& table, const std::string& name, pb::Reply& reply) {
  if (const auto* found = table.find(name))
    found->copy_to(name, *reply.add_locks());
  else
    *reply.mutable_error()
      = reject::with(errc::not_found, fmt::format("nobody holds {}", name));
}

void locks(const lock_table& table, const pb::Page& page, pb::Reply& reply) {
  page_budget budget{page};
  for (auto at = table.all().upper_bound(page.after());
       at != table.all().end() && budget.take(at->second.weight, reply); ++at)
    at->second.copy_to(at->first, *reply.add_locks());
}

member_table members_in(const key_store& keys) {
  member_table table;
  keys.visit_tree(members_key, {}, [&table](const record_ptr& found) {
    table.put(found->key, found->value);
    return true;
  });
  return table;
}

} // namespace

pb::Reply answer_read(const registry_state& state, const pb::Request& request,
                      environment& env) {
  pb::Reply reply;
  if (request.has_get())
    get(state.keys, request.get().key(), reply);
  else if (request.has_exists())
    exists(state.keys, request.exists().key(), reply);
  else if (request.has_children())
    children(state.keys, request.children(), reply);
  else if (request.has_list())
    list(state.keys, request.list(), reply);
  else if (request.has_sessions())
    sessions(state.sessions, request.sessions(), reply);
  else if (request.has_lock())
    lock(state.locks, request.lock().key(), reply);
  else if (request.has_locks())
    locks(state.locks, request.locks(), reply);
  else if (request.has_pick())
    reply = members_in(state.keys).pick(request.pick(), env);
  else
    reply = members_in(state.keys).list();
  reply.set_revision(state.revision.value);
  return reply;
}

} // namespace althing::detail
