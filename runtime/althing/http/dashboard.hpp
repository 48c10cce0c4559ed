#pragma once

// Serves the files of `dashboard/`, which are built into the program.

namespace althing::detail::http {

struct draft;

void get_dashboard(draft& from);

void get_dashboard_asset(draft& from);

} // namespace althing::detail::http
