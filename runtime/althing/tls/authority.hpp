// Makes certificates. A failure is a `fatal_error`.

#pragma once

#include "althing/tls/identity.hpp"

#include <chrono>
#include <vector>

namespace althing::detail::tls {

/// Both in PEM form.
struct key_pair {
  std::string certificate;
  std::string key;
};

struct certificate_order {
  holder_kind kind = holder_kind::client;
  std::string name;
  /// Host names and addresses under which HTTPS clients reach a node.
  std::vector<std::string> hosts{};
  std::chrono::seconds lifetime{};
};

key_pair make_authority(std::chrono::seconds lifetime);

key_pair issue(const key_pair& authority, const certificate_order& order);

} // namespace althing::detail::tls
