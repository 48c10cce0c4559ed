#pragma once

#include <ctime>
#include <string>
#include <string_view>

#include <openssl/types.h>

namespace althing::detail::tls {

enum class holder_kind {
  client,
  admin,
  node,
};

/// As it stands in a certificate's OU.
std::string_view name_of(holder_kind kind);

/// Whom a certificate is for. Its CN is the name, and any OU but one `node` or
/// one `admin` makes a client.
struct identity {
  holder_kind kind = holder_kind::client;
  std::string name;
  std::time_t expires_at = 0;

  bool has_expired() const {
    return std::time(nullptr) > expires_at;
  }

  /// Such as "the node n1".
  std::string text() const;
};

identity identity_in(const X509* certificate);

} // namespace althing::detail::tls
