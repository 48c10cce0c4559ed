#pragma once

// Each target takes any input, and aborts if a property does not hold. It
// returns false if the input is no script of its kind.

#include <string_view>

namespace althing::detail::fuzz {

bool frames(std::string_view input);
bool peers(std::string_view input);
bool files(std::string_view input);
bool paths(std::string_view input);
bool specs(std::string_view input);
bool certificates(std::string_view input);

} // namespace althing::detail::fuzz
