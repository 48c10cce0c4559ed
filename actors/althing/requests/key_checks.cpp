#include "althing/requests/key_checks.hpp"

#include "althing/detail/names.hpp"
#include "althing/limits.hpp"

#include <fmt/core.h>

namespace althing::detail {

namespace {

using branch = google::protobuf::RepeatedPtrField<pb::Txn::Operation>;

rejection check_writable(const std::string& key) {
  if (is_reserved(key))
    return reject::with(errc::forbidden,
                        fmt::format("only Althing writes to {}", reserved_key));
  return std::nullopt;
}

rejection check_value(const std::string& value) {
  if (value.size() > limits::value_bytes)
    return reject::too_large("a value", limits::value_bytes);
  return std::nullopt;
}

bool overlap(const pb::Txn::Operation& left, const pb::Txn::Operation& right) {
  if (left.has_get() || right.has_get())
    return false;
  auto key_of = [](const pb::Txn::Operation& write) {
    if (write.put().sequence())
      return with_suffix(write.put().key(), 0);
    return write.has_put() ? write.put().key() : write.erase().key();
  };
  auto is_numbered = left.put().sequence() || right.put().sequence();
  auto first = key_of(left);
  auto second = key_of(right);
  return (first == second && !is_numbered)
         || (left.erase().recursive() && is_below(second, first))
         || (right.erase().recursive() && is_below(first, second));
}

rejection check_operation(std::string_view field, pb::Txn::Operation& operation,
                          bool has_session) {
  if (operation.has_put())
    return check_put(*operation.mutable_put(), has_session);
  if (operation.has_erase())
    return check_delete(*operation.mutable_erase());
  if (operation.has_get())
    return check_single_key(*operation.mutable_get()->mutable_key());
  return reject::invalid_argument(field, "must hold only put, delete and get");
}

rejection check_branch(std::string_view field, branch& operations,
                       bool has_session) {
  for (auto at = operations.begin(); at != operations.end(); ++at) {
    if (auto refused = check_operation(field, *at, has_session))
      return refused;
    for (auto earlier = operations.begin(); earlier != at; ++earlier)
      if (overlap(*earlier, *at))
        return reject::invalid_argument(
          field,
          fmt::format("must not write a key twice, as operations {} and {} do",
                      earlier - operations.begin(), at - operations.begin()));
  }
  return std::nullopt;
}

rejection check_holder(const std::string& holder) {
  if (holder.size() > limits::holder_bytes)
    return reject::too_large("a holder name", limits::holder_bytes);
  if (!is_printable(holder))
    return reject::invalid_argument("holder",
                                    "must be UTF-8 without control characters");
  return std::nullopt;
}

} // namespace

rejection check_any_key(std::string& key) {
  if (key.size() > 1 && key.ends_with('/') && key != "//")
    key.pop_back();
  // A claim's key holds its lock's name, escaped.
  auto factor = is_below(key, locks_key) ? 4U : 1U;
  if (key.size() > factor * limits::key_bytes)
    return reject::too_large("a key", limits::key_bytes);
  if (auto rule = check_key(key))
    return reject::invalid_argument("key", *rule);
  return std::nullopt;
}

rejection check_single_key(std::string& key) {
  if (auto refused = check_any_key(key))
    return refused;
  if (key == "/")
    return reject::invalid_argument("key", "must have at least one segment");
  return std::nullopt;
}

rejection check_lock(std::string_view field, std::string& name) {
  name = trim_slashes(name);
  if (name.size() > limits::key_bytes)
    return reject::too_large("a lock name", limits::key_bytes);
  if (name.empty())
    return reject::invalid_argument(field, "must not be empty");
  if (auto rule = check_key("/" + name))
    return reject::invalid_argument(field, *rule);
  return std::nullopt;
}

rejection check_put(pb::Put& put, bool has_session) {
  // Before a suffix, a trailing slash makes a segment and stays.
  auto numbered = put.sequence() ? with_suffix(put.key(), 0) : std::string{};
  auto& key = put.sequence() ? numbered : *put.mutable_key();
  if (auto refused = check_single_key(key))
    return refused;
  if (auto refused = check_writable(key))
    return refused;
  if (!pb::KeyType_IsValid(put.type()))
    return reject::invalid_argument("type", "must be persistent or ephemeral");
  if (put.type() == pb::EPHEMERAL && !has_session)
    return reject::invalid_argument("session",
                                    "is required for an ephemeral key");
  return check_value(put.value());
}

rejection check_delete(pb::Delete& erase) {
  auto& key = *erase.mutable_key();
  if (auto refused
      = erase.recursive() ? check_any_key(key) : check_single_key(key))
    return refused;
  return check_writable(key);
}

rejection check_txn(pb::Txn& txn, bool has_session) {
  auto most
    = std::max(txn.conditions_size(), txn.then_size() + txn.otherwise_size());
  if (static_cast<size_t>(most) > limits::txn_operations)
    return reject::too_large("a transaction", limits::txn_operations,
                             "operations, and as many conditions");
  for (auto& condition : *txn.mutable_conditions()) {
    if (auto refused = check_single_key(*condition.mutable_key()))
      return refused;
    if (!condition.has_revision() && !condition.has_value())
      return reject::invalid_argument(
        "if", "must give either a revision or a value for each key");
    if (auto refused = check_value(condition.value()))
      return refused;
  }
  if (auto refused = check_branch("then", *txn.mutable_then(), has_session))
    return refused;
  return check_branch("else", *txn.mutable_otherwise(), has_session);
}

rejection check_page_bounds(const pb::Page& page) {
  if (page.has_limit() && page.limit() == 0)
    return reject::invalid_argument("limit", "must be at least 1");
  if (page.limit() > limits::page_entries)
    return reject::too_large("a page", limits::page_entries, "entries");
  // A claim's key holds its lock's name, escaped.
  auto longest = limits::key_bytes * (is_reserved(page.key()) ? 4 : 1);
  if (page.after().size() > longest)
    return reject::too_large("after", longest);
  return std::nullopt;
}

rejection check_page(pb::Page& page) {
  if (auto refused = check_page_bounds(page))
    return refused;
  return check_any_key(*page.mutable_key());
}

rejection check_watch(pb::Watch& watch) {
  if (!pb::Watch::Scope_IsValid(watch.scope()))
    return reject::invalid_argument("scope",
                                    "must be key, descendants or tree");
  if (watch.has_from() && watch.initial())
    return reject::invalid_argument("from", "cannot be combined with initial");
  return check_any_key(*watch.mutable_key());
}

rejection check_own_lock(std::string& name) {
  if (auto refused = check_lock("lock", name))
    return refused;
  if (is_reserved("/" + name))
    return reject::with(errc::forbidden, "this lock name is reserved");
  return std::nullopt;
}

rejection check_acquire(pb::Acquire& acquire, bool has_session) {
  if (auto refused = check_own_lock(*acquire.mutable_lock()))
    return refused;
  if (!has_session)
    return reject::invalid_argument("session", "is required for a lock");
  if (!pb::Acquire::Mode_IsValid(acquire.mode()))
    return reject::invalid_argument("mode",
                                    "must be exclusive, shared or preempt");
  if (acquire.value().size() > limits::lock_value_bytes)
    return reject::too_large("a lock's value", limits::lock_value_bytes);
  return check_holder(acquire.holder());
}

rejection check_release(pb::Release& release) {
  if (auto refused = check_holder(release.holder()))
    return refused;
  return check_own_lock(*release.mutable_lock());
}

} // namespace althing::detail
