#pragma once

#include "althing/metrics/ledger.hpp"

namespace althing::detail::http {

/// In Prometheus's text format, which stays valid whatever the names and tags.
std::string application_metrics(const std::vector<live_series>& all);

} // namespace althing::detail::http
