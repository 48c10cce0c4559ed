#pragma once

#include "simulation/cluster/workload.hpp"

namespace althing::simulator {

/// Its instances may overlap, and only their fences hold.
constexpr const char* early_job_path = "default/default/early";

/// What the instances of one run have done.
struct instance_log {
  struct attempt {
    std::string process;
    std::string job;
    job_id id;
    althing::fence fence;
    counter work;
    bool is_live = true;
  };

  std::deque<attempt> attempts;
  /// All that was added to the counters.
  std::map<job_id, uint64_t> work;
  std::set<std::string> delivered;
};

/// Its actors are slow to stop, echo each text, and crash on "crash". They
/// check that they do not overlap, and that no text arrives twice.
job_factory instance_factory(stage& run, std::shared_ptr<instance_log> log);

} // namespace althing::simulator
