#include "althing/registry/modules/session_table.hpp"

#include "althing/detail/check.hpp"
#include "althing/limits.hpp"
#include "althing/registry/state/digest.hpp"

namespace althing::detail {

namespace {

/// Takes as long wherever the two differ.
bool is_same_secret(std::string_view left, std::string_view right) {
  if (left.size() != right.size())
    return false;
  auto difference = 0;
  for (size_t i = 0; i < left.size(); ++i)
    difference |= left[i] ^ right[i];
  return difference == 0;
}

uint64_t hash_of(session_id id, const stored_session& session) {
  return digest({id.value, digest(session.secret),
                 static_cast<uint64_t>(session.ttl.count()),
                 static_cast<uint64_t>(session.deadline.count())});
}

} // namespace

rejection session_table::authenticate(session_id id,
                                      std::string_view secret) const {
  auto found = sessions_.find(id);
  // A session that was restored from a backup has no secret, and only expires.
  if (found == sessions_.end() || found->second.secret.empty())
    return reject::session_expired(id);
  if (!is_same_secret(found->second.secret, secret))
    return reject::with(errc::forbidden, "this is not the session's secret");
  return std::nullopt;
}

void session_table::add(session_id id, stored_session session) {
  ALTHING_CHECK(id && !sessions_.contains(id) && session.ttl.count() >= 0
                && session.ttl <= limits::max_ttl);
  by_deadline_.emplace(session.deadline, id);
  hash_ += hash_of(id, session);
  sessions_.emplace(id, std::move(session));
}

void session_table::renew(session_id id, cluster_time now) {
  auto& session = sessions_.at(id);
  by_deadline_.erase({session.deadline, id});
  hash_ -= hash_of(id, session);
  session.deadline = now + session.ttl;
  hash_ += hash_of(id, session);
  by_deadline_.emplace(session.deadline, id);
}

void session_table::remove(session_id id) {
  by_deadline_.erase({sessions_.at(id).deadline, id});
  hash_ -= hash_of(id, sessions_.at(id));
  sessions_.erase(id);
}

session_id session_table::first_expired(cluster_time now) const {
  if (by_deadline_.empty() || by_deadline_.begin()->first >= now)
    return session_id{};
  return by_deadline_.begin()->second;
}

} // namespace althing::detail
