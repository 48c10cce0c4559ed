#include "althing/registry/key_rules.hpp"

#include "althing/registry/edit.hpp"

namespace althing::detail {

namespace {

rejection check_type(const record_ptr& current, pb::KeyType wanted) {
  if (!current)
    return std::nullopt;
  auto stored = current->owner ? pb::EPHEMERAL : pb::PERSISTENT;
  if (stored != wanted)
    return reject::type_mismatch(current->key, stored);
  return std::nullopt;
}

rejection check_owner(const record_ptr& current, session_id caller) {
  if (current && current->owner && current->owner != caller)
    return reject::not_owner(current->key, current->owner, caller);
  return std::nullopt;
}

template <class Write>
rejection check_revision(const record_ptr& current, const Write& write) {
  auto stored = current ? current->revision : revision{};
  if (write.has_if_revision() && write.if_revision() != stored.value)
    return reject::conflict(write.key(), stored);
  return std::nullopt;
}

/// A put that frees space or keeps it level is always allowed.
rejection check_quota(const registry_state& state, const record_ptr& current,
                      const pb::Put& put) {
  auto before = current ? current->weight() : 0;
  auto after = record{}.weight() + put.key().size() + put.value().size();
  if (after > before
      && state.keys.weight() + after - before > state.quota_bytes)
    return reject::with(errc::no_space);
  return std::nullopt;
}

} // namespace

rejection put_key(registry_state& state, pb::Put& put, session_id caller,
                  pb::Reply& reply) {
  auto current = state.keys.find(put.key());
  if (auto refused = check_type(current, put.type()))
    return refused;
  if (auto refused = check_owner(current, caller))
    return refused;
  if (auto refused = check_revision(current, put))
    return refused;
  if (auto refused = check_quota(state, current, put))
    return refused;
  reply.set_key(put.key());
  edit{state}.put(std::move(*put.mutable_key()),
                  std::move(*put.mutable_value()),
                  put.type() == pb::EPHEMERAL ? caller : session_id{});
  return std::nullopt;
}

rejection delete_key(registry_state& state, const pb::Delete& request,
                     session_id caller, pb::Reply& reply) {
  auto current = state.keys.find(request.key());
  if (auto refused = check_owner(current, caller); refused && !request.force())
    return refused;
  if (auto refused = check_revision(current, request))
    return refused;
  if (current) {
    edit{state}.erase(current);
    reply.set_deleted(1);
  }
  return std::nullopt;
}

} // namespace althing::detail
