#pragma once

#include <string>

namespace althing::detail::http {

/// Prometheus's standard `process_*` series. Those from /proc are left out
/// while no file can be opened.
std::string process_metrics();

} // namespace althing::detail::http
