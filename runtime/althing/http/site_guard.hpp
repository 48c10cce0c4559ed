#pragma once

#include "althing/detail/rejections.hpp"
#include "althing/http/routes.hpp"

#include <set>

namespace althing::detail::http {

/// Keeps web pages from driving a node through the browser of someone who can
/// reach it.
class site_guard {
public:
  /// With TLS, the certificate vouches for the host's name.
  site_guard(bool has_tls, const std::vector<std::string>& host_names);

  rejection check(const request& incoming) const;

private:
  bool is_expected(const std::string& host) const;

  bool has_tls_;
  std::set<std::string> host_names_{"localhost"};
};

} // namespace althing::detail::http
