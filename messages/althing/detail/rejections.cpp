#include "althing/detail/rejections.hpp"

#include "althing/detail/levels.hpp"
#include "althing/detail/names.hpp"
#include "althing/limits.hpp"

#include <fmt/core.h>

namespace althing::detail {

bool is_unreachable(const pb::Error& error) {
  auto code = code_of(error);
  return code == errc::no_leader || code == errc::timeout
         || code == errc::outcome_unknown;
}

namespace reject {

pb::Error with(errc code, std::string_view message) {
  pb::Error error;
  error.set_code(static_cast<uint32_t>(code));
  error.set_message(std::string{message.empty() ? sentence_of(code) : message});
  return error;
}

pb::Error not_leader(const pb::ClusterView& view) {
  auto error = with(errc::not_leader);
  error.set_epoch(view.epoch());
  if (view.has_leader()) {
    *error.mutable_leader() = view.leader();
    *error.mutable_message() += fmt::format(
      "; {} at {} is", view.leader().name(), view.leader().address());
  } else {
    *error.mutable_message() += ", and knows of none";
  }
  return error;
}

pb::Error not_a_member(std::string_view caller) {
  auto error = with(errc::not_a_member,
                    fmt::format("{} is not a member of the cluster", caller));
  error.set_caller(std::string{caller});
  return error;
}

pb::Error caller_not_leader(std::string_view caller,
                            const pb::ClusterView& view) {
  auto error = not_leader(view);
  error.set_code(static_cast<uint32_t>(errc::caller_not_leader));
  error.set_message(fmt::format(
    "only the leader pulls metrics, and that is {}, not {}",
    view.has_leader() ? view.leader().name() : "nobody now", caller));
  error.set_caller(std::string{caller});
  return error;
}

pb::Error outdated(uint64_t stored, uint64_t requested) {
  auto error = with(
    errc::outdated,
    stored == 0 ? "versions start at 1"
                : fmt::format("version {} is not above the stored version {}",
                              requested, stored));
  error.set_stored(stored);
  error.set_requested(requested);
  return error;
}

pb::Error not_owner(std::string_view key, session_id owner, session_id caller) {
  auto error = with(errc::not_owner,
                    fmt::format("{} belongs to session {}", key, owner.value));
  error.set_key(std::string{key});
  error.set_owner(owner.value);
  error.set_caller_session(caller.value);
  return error;
}

pb::Error type_mismatch(std::string_view key, pb::KeyType stored) {
  auto error
    = with(errc::type_mismatch,
           fmt::format("{} is {}, and a put cannot change that", key,
                       stored == pb::EPHEMERAL ? "ephemeral" : "persistent"));
  error.set_key(std::string{key});
  error.set_type(stored);
  return error;
}

pb::Error conflict(std::string_view key, revision stored) {
  auto error
    = with(errc::conflict,
           stored ? fmt::format("{} is at revision {}", key, stored.value)
                  : fmt::format("{} does not exist", key));
  error.set_key(std::string{key});
  error.set_revision(stored.value);
  return error;
}

pb::Error not_lock_owner(std::string_view lock, session_id caller) {
  auto error = with(errc::not_lock_owner,
                    fmt::format("the caller does not hold {}", lock));
  error.set_lock(std::string{lock});
  error.set_caller_session(caller.value);
  return error;
}

pb::Error fenced(std::string_view lock, revision token) {
  auto error = with(
    errc::fenced, fmt::format("token {} does not hold {}", token.value, lock));
  error.set_lock(std::string{lock});
  error.set_token(token.value);
  return error;
}

pb::Error session_expired(session_id session) {
  auto error = with(errc::session_expired);
  error.set_session(session.value);
  return error;
}

pb::Error compacted(revision oldest) {
  auto error = with(
    errc::compacted,
    fmt::format("changes before revision {} are no longer kept", oldest.value));
  error.set_oldest(oldest.value);
  return error;
}

pb::Error no_server_available(std::string_view name, std::string_view message) {
  auto error = with(errc::no_server_available, message);
  error.set_name(std::string{name});
  return error;
}

pb::Error invalid_argument(std::string_view field, std::string_view rule) {
  auto error = with(errc::invalid_argument, fmt::format("{} {}", field, rule));
  error.set_field(std::string{field});
  return error;
}

pb::Error too_large(std::string_view what, uint64_t limit,
                    std::string_view unit) {
  auto error = with(errc::too_large,
                    fmt::format("{} must be at most {} {}", what, limit, unit));
  error.set_limit(limit);
  return error;
}

pb::Error upgrade_needed(cluster_level level, cluster_level needed) {
  auto error = with(
    errc::upgrade_needed,
    needed > newest_level
      ? fmt::format("the request has a part that release {} does not know; "
                    "install the caller's release on the nodes, and run "
                    "`althing upgrade`",
                    own_release())
      : fmt::format("the request needs level {}, and the cluster is at level "
                    "{}; run `althing upgrade`",
                    needed.value, level.value));
  error.set_level(level.value);
  error.set_needed(needed.value);
  return error;
}

pb::Error refused(std::string_view code, std::string_view message) {
  auto error = with(errc::refused, as_printable(message, 4 * limits::kib));
  error.set_refusal_code(as_printable(code, limits::label_bytes));
  return error;
}

pb::Error no_such_entity_type(std::string_view name) {
  return with(errc::not_found, fmt::format("there is no entity type {}", name));
}

pb::Error no_such_job(std::string_view path) {
  return with(errc::not_found, fmt::format("there is no job {}", path));
}

pb::Error no_such_member(std::string_view name) {
  return with(errc::not_found, fmt::format("there is no live member {}", name));
}

} // namespace reject

} // namespace althing::detail
