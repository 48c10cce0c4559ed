#include "althing/jobs/scheduler.hpp"

#include "althing/coordination/task.hpp"
#include "althing/detail/job_keys.hpp"
#include "althing/jobs/planner.hpp"

namespace althing::detail {

void scheduler::run(const registry_state& state, const pb::ClusterView& view) {
  // Once an entry of this epoch is applied, so is all that came before it.
  if (is_busy_ || !node_.leads_in(view) || state.epoch.value != view.epoch())
    return;
  auto asked = state.keys.find(rebalance_key);
  auto rebalance = asked ? asked->revision : revision{};
  inputs current{state.epoch, state.jobs.changes(), state.members.changes(),
                 rebalance};
  if (std::exchange(planned_, current) == current)
    return;
  pb::Request request;
  auto& schedule = *request.mutable_schedule()
    = plan(state.jobs, state.members, rebalance);
  if (schedule.moves().empty() && schedule.rebalanced() == 0)
    return;
  schedule.set_epoch(view.epoch());
  request.set_no_forward(true);
  is_busy_ = true;
  registry_.call(std::move(request), [this](const pb::Reply& reply) {
    registry_.after(reply.has_error() ? task_retry_delay : timespan{}, [this] {
      is_busy_ = false;
      planned_ = {};
    });
  });
}

} // namespace althing::detail
