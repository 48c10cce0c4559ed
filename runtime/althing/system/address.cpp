#include "althing/system/address.hpp"

#include "althing/detail/names.hpp"

#include <algorithm>
#include <limits>

namespace althing::detail {

std::string host_port::text() const {
  auto is_ipv6 = host.find(':') != std::string::npos;
  return (is_ipv6 ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

std::optional<host_port> parse_address(std::string_view text) {
  constexpr size_t max_host_bytes = 255;
  auto colon = text.rfind(':');
  if (colon == std::string_view::npos)
    return std::nullopt;
  auto host = text.substr(0, colon);
  auto is_bracketed = host.starts_with('[') && host.ends_with(']');
  if (is_bracketed)
    host = host.substr(1, host.size() - 2);
  auto is_ipv6 = is_bracketed && host.find(':') != std::string_view::npos;
  auto is_allowed = [is_ipv6](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')
           || (c >= '0' && c <= '9') || c == '.' || c == '-' || c == '_'
           || (is_ipv6 && (c == ':' || c == '%'));
  };
  auto port = parse_number(text.substr(colon + 1));
  if (host.empty() || host.size() > max_host_bytes
      || !std::all_of(host.begin(), host.end(), is_allowed) || !port
      || *port > std::numeric_limits<uint16_t>::max())
    return std::nullopt;
  return host_port{std::string{host}, static_cast<uint16_t>(*port)};
}

} // namespace althing::detail
