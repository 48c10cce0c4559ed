#include "althing/requests/validation.hpp"

#include "althing/detail/names.hpp"
#include "althing/limits.hpp"
#include "althing/requests/key_checks.hpp"
#include "althing/requests/member_checks.hpp"
#include "althing/rights/permissions.hpp"

#include <array>

namespace althing::detail {

namespace {

using std::chrono::milliseconds;

rejection check_guards(pb::Request& request) {
  if (const auto& id = request.idempotency();
      std::max(id.key().size(), id.owned_key().size())
      > limits::idempotency_key_bytes)
    return reject::too_large("an Idempotency-Key",
                             limits::idempotency_key_bytes);
  if (!request.has_fence())
    return std::nullopt;
  if (!request.has_put() && !request.has_erase() && !request.has_txn())
    return reject::invalid_argument("fence_lock",
                                    "applies only to writes of keys");
  return check_lock("fence_lock", *request.mutable_fence()->mutable_lock());
}

} // namespace

cluster_level level_needed_by(const pb::Request& request) {
  // Most requests fit, and then cost no allocation.
  std::array<char, limits::kib> small;
  auto size = request.ByteSizeLong();
  std::string large(size > small.size() ? size : 0, '\0');
  auto* bytes = large.empty() ? small.data() : large.data();
  request.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(bytes));
  // Validation refuses the values of enums that it does not know.
  return std::max(operation_of(request).since,
                  needs_of(schema::request, {bytes, size}).level);
}

rejection validate(pb::Request& request, const link& from) {
  const auto& wanted = operation_of(request);
  permissions caller{from};
  if (auto refused = wanted.check_rights(request, caller))
    return refused;
  if (auto refused = wanted.validate(request, from))
    return refused;
  if (auto refused = check_guards(request))
    return refused;
  // One turn is committed whole, and an import is one turn.
  auto max_bytes = request.has_commit_shards() || request.has_entity()
                     ? limits::turn_bytes + 256 * limits::kib
                     : limits::request_bytes;
  if (request.ByteSizeLong() > max_bytes)
    return reject::too_large("a request", max_bytes);
  if (milliseconds{request.timeout_ms()} > limits::max_timeout)
    return reject::invalid_argument("timeout_ms", "must be at most one hour");
  if (request.stale() && wanted.how.route != request_route::read
      && wanted.how.route != request_route::stream
      && wanted.how.route != request_route::local
      && !request.has_entity_types())
    return reject::invalid_argument("stale", "applies only to reads");
  if (const auto& secret = request.session();
      !secret.empty()
      && (secret.size() > max_secret_bytes || !session_of(secret))
      && !request.has_renew_session() && !request.has_close_session())
    return reject::with(errc::forbidden, "this is not a session's secret");
  return std::nullopt;
}

} // namespace althing::detail
