#pragma once

#include "althing/http/routes.hpp"

namespace althing::detail::http {

/// This node's own figures, in Prometheus's text format.
std::string prometheus_text(const site& own);

} // namespace althing::detail::http
