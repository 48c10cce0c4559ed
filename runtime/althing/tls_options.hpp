#pragma once

#include <string>

namespace althing {

/// Paths of PEM files, such as `althing certs` makes. A node or a client takes
/// all three or none. They are read again when they change.
struct tls_options {
  std::string ca{};
  std::string cert{};
  std::string key{};

  explicit operator bool() const {
    return !ca.empty() || !cert.empty() || !key.empty();
  }
};

} // namespace althing
