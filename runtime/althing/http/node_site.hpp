#pragma once

#include "althing/http/server.hpp"

namespace althing::detail {
class assembly;
} // namespace althing::detail

namespace althing::detail::http {

struct site_plan {
  /// For all routes, and for only probes and metrics.
  std::optional<listener> routes;
  std::optional<listener> probe;
  /// As in `server_options`. The node's own are added.
  std::vector<std::string> host_names;
};

/// The HTTP ports of one node.
class node_site {
public:
  node_site(site_plan plan, std::shared_ptr<assembly> parts);

private:
  std::shared_ptr<assembly> parts_;
  std::optional<server> routes_;
  std::optional<server> probe_;
};

} // namespace althing::detail::http
