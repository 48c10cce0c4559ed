#include "althing/error.hpp"

#include "althing/detail/caf_error.hpp"
#include "althing/detail/conversions.hpp"
#include "althing/detail/rejections.hpp"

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
  if constexpr (requires { to.limit; })
    to.limit = from.limit();
  return to;
}

std::string message_of(const caf::error& error, errc code) {
#define ALTHING_MESSAGE(name, number, text, status, sentence)                  \
  if (auto details = details_of<name##_details>(error))                        \
    return details->message;
  ALTHING_ERRORS(ALTHING_MESSAGE)
#undef ALTHING_MESSAGE
  return std::string{sentence_of(code)};
}

} // namespace

std::optional<errc> code_of(const caf::error& error) {
  if (!error || !shim::has_category<errc>(error))
    return std::nullopt;
  return static_cast<errc>(error.code());
}

std::string describe(const caf::error& error) {
  if (auto code = code_of(error))
    return std::string{name_of(*code)} + ": " + message_of(error, *code);
  return to_string(error);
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
    return reject::with(errc::node_failed, to_string(error));
  auto result = reject::with(*code, message_of(error, *code));
  if (auto details = details_of<no_server_available_details>(error))
    result.set_name(details->name);
  return result;
}

} // namespace althing
