#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>

namespace althing::checks {

/// A promise was broken. The message starts with the promise's name.
class violation : public std::runtime_error {
public:
  template <class... Arguments>
  violation(std::string_view promise, fmt::format_string<Arguments...> format,
            Arguments&&... arguments)
    : std::runtime_error(
      std::string{promise} + ": "
      + fmt::format(format, std::forward<Arguments>(arguments)...)) {
  }
};

} // namespace althing::checks
