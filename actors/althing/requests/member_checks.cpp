#include "althing/requests/member_checks.hpp"

#include "althing/detail/job_keys.hpp"
#include "althing/limits.hpp"
#include "althing/requests/job_checks.hpp"
#include "althing/requests/key_checks.hpp"

namespace althing::detail {

rejection check_session_page(const pb::Page& page) {
  if (!page.after().empty() && !parse_number(page.after()))
    return reject::invalid_argument("after", "must be a session id");
  return check_page_bounds(page);
}

rejection check_new_session(const pb::OpenSession& session) {
  if (session.ttl_ms() < static_cast<uint64_t>(limits::min_ttl.count())
      || session.ttl_ms() > static_cast<uint64_t>(limits::max_ttl.count()))
    return reject::invalid_argument("ttl_ms", "must be from 500 ms to 24 h");
  if (session.salt().size() > max_secret_bytes / 2)
    return reject::too_large("a secret", max_secret_bytes / 2);
  return std::nullopt;
}

rejection check_existing_session(const pb::SessionRef& session,
                                 const std::string& secret) {
  if (secret.empty())
    return reject::with(errc::forbidden, "the session's secret is required");
  if (session.id() == 0)
    return reject::session_expired(session_id{});
  return std::nullopt;
}

rejection check_join(pb::Join& join, const link& from) {
  constexpr size_t max_member_bytes = 32 * limits::kib;
  auto& member = *join.mutable_member();
  member.set_name(from.name);
  member.set_role(from.role);
  member.set_status(pb::Member::UP);
  if (member.ByteSizeLong() > max_member_bytes)
    return reject::too_large("a member's description", max_member_bytes);
  if (!is_printable(member.address()) || !is_printable(member.http()))
    return reject::invalid_argument("address", "must be printable");
  if (!is_printable(member.release()))
    return reject::invalid_argument("release", "must be printable");
  if (auto refused = check_labels(member.labels(), "label"))
    return refused;
  for (const auto& type : member.job_types())
    if (auto rule = check_job_type(type))
      return reject::invalid_argument("job type", *rule);
  return check_new_session(join.session());
}

rejection check_voter_change(pb::VoterChange& change, const link& from) {
  if (!change.remove()) {
    change.set_name(from.name);
    change.set_directory(from.directory);
    change.set_max_level(from.max_level.value);
  }
  if (auto rule = check_node_name(change.name()))
    return reject::invalid_argument("name", *rule);
  return std::nullopt;
}

rejection check_transfer(pb::Transfer& transfer) {
  // With an epoch from the future, each new leader would hand over again.
  transfer.clear_epoch();
  if (!transfer.to().empty())
    if (auto rule = check_node_name(transfer.to()))
      return reject::invalid_argument("to", *rule);
  return std::nullopt;
}

} // namespace althing::detail
