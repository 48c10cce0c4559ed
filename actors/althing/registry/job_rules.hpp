// The catalog of jobs.

#pragma once

#include "althing/registry/state.hpp"

namespace althing::detail {

rejection change_job(registry_state& state, const pb::ChangeJob& request,
                     pb::Reply& reply);

pb::Error no_such_job(std::string_view path);

} // namespace althing::detail
