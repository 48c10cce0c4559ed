#include "althing/error.hpp"

#include "althing/detail/caf_error.hpp"
#include "althing/detail/conversions.hpp"
#include "althing/detail/rejections.hpp"
#include "althing/shim/system.hpp"

namespace althing {

namespace {

/// Details and `pb::Error` use the same names for their fields.
template <class Details>
Details details_from(const pb::Error& from) {
  Details to;
  to.message = from.message();
  if constexpr (requires { to.leader; })
    if (from.has_leader())
      to.leader = detail::from_pb(from.leader());
  if constexpr (requires { to.epoch; })
    to.epoch = epoch{from.epoch()};
  if constexpr (requires { to.caller.value; })
    to.caller = session_id{from.caller_session()};
  else if constexpr (requires { to.caller; })
    to.caller = from.caller();
  if constexpr (requires { to.key; })
    to.key = from.key();
  if constexpr (requires { to.owner; })
    to.owner = session_id{from.owner()};
  if constexpr (requires { to.type; })
    to.type = detail::from_pb(from.type());
  if constexpr (requires { to.revision; })
    to.revision = revision{from.revision()};
  if constexpr (requires { to.session; })
    to.session = session_id{from.session()};
  if constexpr (requires { to.oldest; })
    to.oldest = revision{from.oldest()};
  if constexpr (requires { to.name; })
    to.name = from.name();
  if constexpr (requires { to.field; })
    to.field = from.field();
  if constexpr (requires { to.lock; })
    to.lock = from.lock();
  if constexpr (requires { to.token; })
    to.token = revision{from.token()};
  if constexpr (requires { to.holders; })
    for (const auto& holder : from.holders())
      to.holders.push_back(detail::from_pb(holder));
  if constexpr (requires { to.limit; })
    to.limit = from.limit();
  if constexpr (requires { to.stored; }) {
    to.stored = from.stored();
    to.requested = from.requested();
  }
  if constexpr (requires { to.needed; }) {
    to.level = cluster_level{from.level()};
    to.needed = cluster_level{from.needed()};
  }
  if constexpr (requires { to.code; })
    to.code = from.refusal_code();
  return to;
}

template <class Details>
pb::Error error_from(errc code, const Details& from) {
  auto to = detail::reject::with(code, from.message);
  if constexpr (requires { from.leader; })
    if (from.leader)
      *to.mutable_leader() = detail::to_pb(*from.leader);
  if constexpr (requires { from.epoch; })
    to.set_epoch(from.epoch.value);
  if constexpr (requires { from.caller.value; })
    to.set_caller_session(from.caller.value);
  else if constexpr (requires { from.caller; })
    to.set_caller(from.caller);
  if constexpr (requires { from.key; })
    to.set_key(from.key);
  if constexpr (requires { from.owner; })
    to.set_owner(from.owner.value);
  if constexpr (requires { from.type; })
    to.set_type(static_cast<pb::KeyType>(from.type));
  if constexpr (requires { from.revision; })
    to.set_revision(from.revision.value);
  if constexpr (requires { from.session; })
    to.set_session(from.session.value);
  if constexpr (requires { from.oldest; })
    to.set_oldest(from.oldest.value);
  if constexpr (requires { from.name; })
    to.set_name(from.name);
  if constexpr (requires { from.field; })
    to.set_field(from.field);
  if constexpr (requires { from.lock; })
    to.set_lock(from.lock);
  if constexpr (requires { from.token; })
    to.set_token(from.token.value);
  if constexpr (requires { from.holders; })
    for (const auto& holder : from.holders)
      *to.add_holders() = detail::to_pb(holder);
  if constexpr (requires { from.limit; })
    to.set_limit(from.limit);
  if constexpr (requires { from.stored; }) {
    to.set_stored(from.stored);
    to.set_requested(from.requested);
  }
  if constexpr (requires { from.needed; }) {
    to.set_level(from.level.value);
    to.set_needed(from.needed.value);
  }
  if constexpr (requires { from.code; })
    to.set_refusal_code(from.code);
  return to;
}

} // namespace

std::optional<errc> code_of(const caf::error& error) {
  if (!error || !shim::has_category<errc>(error))
    return std::nullopt;
  return static_cast<errc>(error.code());
}

caf::error refuse(std::string_view code, std::string_view message) {
  return detail::to_caf_error(detail::reject::refused(code, message));
}

std::string describe(const caf::error& error) {
  if (auto code = code_of(error))
    return std::string{name_of(*code)} + ": "
           + detail::from_caf_error(error).message();
  return shim::render(error);
}

caf::error detail::to_caf_error(const pb::Error& error) {
  switch (code_of(error)) {
#define ALTHING_CASE(name, number, text, status, sentence)                     \
  case errc::name:                                                             \
    return caf::make_error(errc::name, name##_atom_v,                          \
                           details_from<name##_details>(error));
    ALTHING_ERRORS(ALTHING_CASE)
#undef ALTHING_CASE
  }
  return caf::make_error(code_of(error));
}

pb::Error detail::from_caf_error(const caf::error& error) {
  auto code = althing::code_of(error);
  if (!code)
    return reject::with(errc::node_failed, shim::render(error));
#define ALTHING_REPACK(name, number, text, status, sentence)                   \
  if (auto details = details_of<name##_details>(error))                        \
    return error_from(*code, *details);
  ALTHING_ERRORS(ALTHING_REPACK)
#undef ALTHING_REPACK
  return reject::with(*code);
}

} // namespace althing
