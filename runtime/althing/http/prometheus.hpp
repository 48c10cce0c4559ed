#pragma once

#include "althing/http/routes.hpp"

namespace althing::detail::http {

/// The figures of this node, its process and its applications, in
/// Prometheus's text format.
std::string prometheus_text(const site& own, bool with_applications);

} // namespace althing::detail::http
