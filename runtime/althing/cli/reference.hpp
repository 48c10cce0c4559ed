// What the command prints about itself, from the definitions of its flags.

#pragma once

#include <string>

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
} // namespace CLI

namespace althing::detail::cli {

std::string version_text();

/// In roff, for section 1.
std::string manual_page(const CLI::App& app);

std::string bash_completion(const CLI::App& app);

} // namespace althing::detail::cli
