#include "althing/http/site_guard.hpp"

#include "althing/detail/names.hpp"
#include "althing/system/address.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/format.h>

#include <arpa/inet.h>

namespace althing::detail::http {

site_guard::site_guard(bool has_tls, const std::vector<std::string>& host_names)
  : has_tls_(has_tls) {
  for (const auto& name : host_names)
    host_names_.insert(absl::AsciiStrToLower(name));
}

rejection site_guard::check(const request& incoming) const {
  // Another site's name may have been pointed at this node's address.
  if (!has_tls_ && !incoming.host.empty() && !is_expected(incoming.host))
    return reject::with(
      errc::forbidden,
      fmt::format(
        "this node does not answer to the host name {}; see --http-host",
        as_printable(incoming.host, limits::label_bytes)));
  auto is_own = [&incoming](const char* scheme) {
    return absl::EqualsIgnoreCase(incoming.origin, scheme + incoming.host);
  };
  auto is_foreign_origin = !incoming.origin.empty() && !is_own("https://")
                           && (has_tls_ || !is_own("http://"));
  // An image or a link carries no Origin. A link to the dashboard does no harm.
  auto is_foreign_page = (incoming.fetch_site == "cross-site"
                          || incoming.fetch_site == "same-site")
                         && incoming.target != "/";
  if (is_foreign_origin || is_foreign_page)
    return reject::with(errc::forbidden,
                        "another site's pages may not use this node");
  return std::nullopt;
}

bool site_guard::is_expected(const std::string& host) const {
  auto address = parse_address(host);
  if (!address)
    address = parse_address(host + ":80");
  if (!address)
    return false;
  in6_addr ignored{};
  return host_names_.contains(absl::AsciiStrToLower(address->host))
         || ::inet_pton(AF_INET, address->host.c_str(), &ignored) == 1
         || ::inet_pton(AF_INET6, address->host.c_str(), &ignored) == 1;
}

} // namespace althing::detail::http
