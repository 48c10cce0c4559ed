#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace althing::detail {

constexpr std::string_view address_rule
  = "must be HOST:PORT, with an IPv6 address in brackets";

struct host_port {
  /// Without brackets.
  std::string host;
  uint16_t port = 0;

  /// It means every interface, so no other node can reach it by that name.
  bool is_wildcard() const {
    return host == "0.0.0.0" || host == "::";
  }

  std::string text() const;
};

std::optional<host_port> parse_address(std::string_view text);

} // namespace althing::detail
