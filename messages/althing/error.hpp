#pragma once

// A rejection is a `caf::error` with an `errc` code. Its context is the
// error's atom and its details, such as `(not_owner_atom, not_owner_details)`.

#include "althing/type_ids.hpp"

#include <optional>
#include <string>

namespace althing {

/// The code of one of Althing's errors; empty for any other.
std::optional<errc> code_of(const caf::error& error);

/// An application's own rejection, which its caller gets as `refused`. `code`
/// is for programs, and `message` for people.
caf::error refuse(std::string_view code, std::string_view message = {});

/// Renders any error as one line: "name: sentence".
std::string describe(const caf::error& error);

/// Calls the first handler that fits the error, and tells whether one did:
///
///     match(error, [](not_leader_atom, const not_leader_details& x) {...});
template <class... Handlers>
bool match(const caf::error& error, Handlers... handlers) {
  if (!code_of(error))
    return false;
  auto context = error.context();
  caf::message_handler handler{std::move(handlers)...};
  return static_cast<bool>(handler(context));
}

/// The error's details, if they are of the given type.
template <class Details>
std::optional<Details> details_of(const caf::error& error) {
  if (!code_of(error))
    return std::nullopt;
  const auto& context = error.context();
  if (context.size() != 2 || !context.template match_element<Details>(1))
    return std::nullopt;
  return context.template get_as<Details>(1);
}

} // namespace althing
