// The catalog of jobs.

#pragma once

#include "althing/registry/state/state.hpp"

namespace althing::detail {

extern const state_module job_module;

rejection change_job(registry_state& state, const pb::ChangeJob& request,
                     pb::Reply& reply);

} // namespace althing::detail
