#pragma once

#include <cstdint>
#include <string_view>

/// The one table of errors: name, code, atom text, HTTP status and sentence.
/// Codes and atom texts cross the network, so rows are only ever added.
// clang-format off
#define ALTHING_ERRORS(X)                                                      \
  X(not_leader, 1, "al_notlead", 421, "this node is not the leader")           \
  X(no_leader, 2, "al_nolead", 503,                                            \
    "no leader was reached in time; nothing was applied")                      \
  X(outcome_unknown, 3, "al_unknown", 504,                                     \
    "the write may or may not have been applied")                              \
  X(timeout, 4, "al_timeout", 504, "no answer came in time")                   \
  X(not_a_member, 5, "al_notmemb", 403, "the caller is not in the cluster")    \
  X(caller_not_leader, 6, "al_callnl", 403, "the caller is not the leader")    \
  X(not_owner, 7, "al_notown", 403, "the key belongs to another session")      \
  X(not_lock_owner, 8, "al_notlock", 403, "the caller does not hold the lock") \
  X(forbidden, 9, "al_forbid", 403, "the caller may not do this")              \
  X(type_mismatch, 10, "al_type", 409, "a put cannot change a key's type")     \
  X(lock_held, 11, "al_held", 409, "the lock is held")                         \
  X(fenced, 12, "al_fenced", 409, "the token is no longer current")            \
  X(outdated, 13, "al_outdate", 409,                                           \
    "the version is not above the stored one")                                 \
  X(unsafe_change, 14, "al_unsafe", 409,                                       \
    "the cluster cannot afford this change now")                               \
  X(conflict, 15, "al_conflic", 412, "the key is not at the given revision")   \
  X(session_expired, 16, "al_expired", 410,                                    \
    "the session is closed, expired or unknown")                               \
  X(compacted, 17, "al_compact", 410, "the revision is no longer kept")        \
  X(not_found, 18, "al_missing", 404, "not found")                             \
  X(no_server_available, 19, "al_noserv", 503, "no live member matches")       \
  X(invalid_argument, 20, "al_invalid", 400, "an argument is invalid")         \
  X(too_large, 21, "al_large", 413, "the request is past a limit")             \
  X(overloaded, 22, "al_overld", 429, "a queue is full; try again")            \
  X(no_space, 23, "al_nospace", 507,                                           \
    "the quota is used up; reads and deletes still work")                      \
  X(node_failed, 24, "al_failed", 500, "the node cannot run")                  \
  X(upgrade_needed, 25, "al_upgrade", 409,                                     \
    "the request needs a level that the cluster has not reached")              \
  X(refused, 26, "al_refused", 422, "the receiver has refused the message")
// clang-format on

namespace althing {

enum class errc : uint8_t {
#define ALTHING_ERRC(name, code, atom, status, sentence) name = (code),
  ALTHING_ERRORS(ALTHING_ERRC)
#undef ALTHING_ERRC
};

/// The error's name, such as "not_leader".
std::string_view name_of(errc code);

/// The sentence that an error carries unless it has a more specific one.
std::string_view sentence_of(errc code);

unsigned http_status_of(errc code);

} // namespace althing
