#pragma once

#include "althing/shim/exceptions.hpp"

#include <string>
#include <variant>

namespace althing::detail {

/// The actor that an application's factory makes, or why it makes none.
template <class Factory, class Context>
std::variant<caf::actor, std::string> call_factory(const Factory& factory,
                                                   const Context& context) {
  try {
    if (caf::actor made = factory(context)) {
      shim::keep_exception_text(made);
      return made;
    }
    return std::string{"the factory has returned no actor"};
  } catch (const std::exception& thrown) {
    return std::string{"the factory has thrown: "} + thrown.what();
  } catch (...) {
    return std::string{"the factory has thrown"};
  }
}

} // namespace althing::detail
