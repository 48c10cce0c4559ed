#pragma once

// What a node must know about each kind of request. `operations.cpp` has the
// table.

#include "althing/detail/environment.hpp"
#include "althing/detail/rejections.hpp"
#include "althing/limits.hpp"
#include "althing/node/link.hpp"
#include "althing/requests/entity_checks.hpp"

namespace althing::detail {

class permissions;
struct registry_state;

/// What the rule of a write is given.
struct write_context {
  registry_state& state;
  pb::Request& request;
  /// A session that is alive and has shown its secret, or 0.
  session_id caller;
  pb::Reply& reply;
};

/// What the rule of a read is given.
struct read_context {
  const registry_state& state;
  const pb::Request& request;
  environment& env;
  pb::Reply& reply;
};

/// Who answers a request.
enum class request_route {
  /// Every voter applies its rule, in the journal's order.
  journal,
  /// One voter applies its rule, after a read index unless it is stale.
  read,
  /// As a read, but the voter keeps something open: a watch or a backup.
  stream,
  /// The leader actor.
  leader,
  /// The first member that gets it, at once.
  local,
  /// That member's router actor. It is sent at most once.
  router,
  /// That member's sharding actor, which asks the owner of the shard.
  entities,
  /// That member's metrics actor, which asks the leader.
  metrics,
  /// The same, but there is an answer without a leader too.
  health,
};

enum class priority {
  normal,
  /// Admitted under overload, so that load cannot keep a lock from being freed.
  /// It does not overtake the writes that its sender made before.
  clean_up,
  /// Admitted under overload, and overtakes it, so that load ends no session.
  keep_alive,
};

/// One row of the table of operations.
struct operation {
  /// A rule comes only with its route, so a write cannot be served as a read.
  struct handling {
    request_route route;
    rejection (*write)(const write_context&);
    rejection (*read)(const read_context&);
  };

  using rights_check = rejection (*)(pb::Request&, permissions& caller);
  using priority_rule = priority (*)(const pb::Request&);
  using validation = rejection (*)(pb::Request&, const link& from);
  using reply_check = bool (*)(const pb::Request&, const pb::Reply&);

  constexpr operation(cluster_level first_level, rights_check rights,
                      priority_rule urgency, validation valid, handling served,
                      reply_check fits)
    : since(first_level), check_rights(rights), priority_of(urgency),
      validate(valid), how(served), reply_fits(fits) {
  }

  /// The lowest level at which a cluster takes it.
  cluster_level since;
  rights_check check_rights;
  priority_rule priority_of;
  /// Checks all that needs no state, and brings it into its canonical form.
  validation validate;
  handling how;
  /// Callers take the result out of a reply without looking, so a reply
  /// without an error must pass this.
  reply_check reply_fits;
};

/// An operation that this release does not know fails its validation.
const operation& operation_of(const pb::Request& request);

inline request_route route_of(const pb::Request& request) {
  return operation_of(request).how.route;
}

inline priority priority_of(const pb::Request& request) {
  return operation_of(request).priority_of(request);
}

inline bool is_write(const pb::Request& request) {
  return route_of(request) == request_route::journal;
}

/// The caller gets its one result or `outcome_unknown`.
inline bool takes_effect_once(const pb::Request& request) {
  return request.has_entity() ? has_effect(request.entity())
                              : is_write(request);
}

/// Its receiver may act on it, and does not notice a repetition.
inline bool is_sent_once(const pb::Request& request) {
  return route_of(request) == request_route::router
         || request.has_send_to_shard();
}

/// Another actor than the registry's answers it.
inline bool is_delegated(const pb::Request& request) {
  auto to = route_of(request);
  return to == request_route::router || to == request_route::entities
         || to == request_route::metrics || to == request_route::health;
}

inline bool has_high_priority(const pb::Request& request) {
  return priority_of(request) != priority::normal;
}

inline std::chrono::milliseconds timeout_of(const pb::Request& request) {
  return request.timeout_ms() != 0
           ? std::chrono::milliseconds{request.timeout_ms()}
           : limits::default_timeout;
}

} // namespace althing::detail
