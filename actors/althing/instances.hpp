#pragma once

#include "althing/handles.hpp"
#include "althing/locator.hpp"
#include "althing/recorder.hpp"

namespace althing {

/// What a `job_factory` makes an instance from.
struct instance_context {
  caf::actor_system& system;
  /// TENANT/NAMESPACE/NAME.
  std::string job;
  job_id id;
  /// From 0. A job for every member may have gaps.
  uint64_t index;
  std::string config;
  /// Give it to every write. It fails once this attempt has been replaced.
  althing::fence fence;
  /// Its series end with this attempt, and their counts stay in the totals.
  recorder metrics;
  std::string member;
  registry_actor registry;
  althing::locator locator;
};

} // namespace althing
