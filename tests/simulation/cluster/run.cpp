#include "simulation/cluster/run.hpp"

#include "history/checks.hpp"
#include "simulation/cluster/progress.hpp"
#include "simulation/cluster/steward.hpp"
#include "simulation/cluster/upgrader.hpp"
#include "simulation/cluster/witness.hpp"

#include <spdlog/logger.h>

namespace althing::simulator {

namespace {

class trial {
public:
  trial(stage& run, const run_options& options)
    : run_(run), witness_(run, options.traces_messages), fleet_(run),
      nemesis_(run, fleet_), progress_(run, fleet_, nemesis_) {
    witness_.on_delicate_moment
      = [this](const std::string& node) { nemesis_.consider_ambush(node); };
    witness_.on_new_leader = [this](const std::string& leader) {
      nemesis_.consider_toppling(leader);
    };
    steward_->start();
    upgrader_->start();
  }

  trial(const trial&) = delete;
  trial& operator=(const trial&) = delete;

  ~trial() {
    testing::engine::of(run_.world).observe = nullptr;
  }

  /// Returns how long it took.
  timespan recover() {
    auto began = run_.now();
    run_.trace("simulation", "the faults end");
    run_.is_calm = true;
    nemesis_.relent();
    for (auto what = unfinished(); !what.empty(); what = unfinished()) {
      if (run_.now() - began > run_.plan.recovery_limit()) {
        // A broken promise of safety would be the better lead.
        checks::check(run_.history);
        throw checks::violation{"converges", "{} s after the last fault, {}",
                                checks::to_string(run_.now() - began), what};
      }
      // Out of step with the ticks, which keep the replicas apart for a moment.
      run_.run_until(run_.now() + run_.random().between(50ms, 150ms));
    }
    return run_.now() - began;
  }

  void check() {
    for (const auto& voter : fleet_.names(fleet::role::voter))
      witness_.take_snapshot(voter);
    checks::check(run_.history);
    fleet_.check();
    run_.reference.check_snapshots();
  }

  timespan longest_wait() const {
    return progress_.longest_wait();
  }

private:
  std::string unfinished() {
    auto what = steward_->unfinished();
    if (what.empty())
      what = upgrader_->unfinished();
    if (what.empty())
      what = fleet_.unfinished();
    for (const auto& voter : fleet_.names(fleet::role::voter))
      if (what.empty() && !witness_.is_up_to_date(voter))
        what = voter + " lags";
    if (what.empty())
      what = run_.etcd.unfinished();
    return what;
  }

  stage& run_;
  witness witness_;
  fleet fleet_;
  nemesis nemesis_;
  progress_check progress_;
  std::shared_ptr<steward> steward_ = std::make_shared<steward>(run_, fleet_);
  std::shared_ptr<upgrader> upgrader_
    = std::make_shared<upgrader>(run_, fleet_);
};

run_result run_trial(stage& run, const run_options& options) {
  trial attempt{run, options};
  run_result result;
  try {
    run.run_until(options.duration);
    result.recovery = attempt.recover();
    attempt.check();
  } catch (const std::exception& broken) {
    result.failure = broken.what();
  }
  run.reached.count(feat::packet_sent_again,
                    testing::engine::of(run.world).network().lost_packets());
  result.longest_wait = attempt.longest_wait();
  result.digest = testing::engine::of(run.world).digest();
  run.end_trace();
  return result;
}

} // namespace

run_result run_seed(uint64_t seed, const run_options& options,
                    coverage& reached) {
  auto run = std::make_unique<stage>(
    seed,
    focus{options.is_on_etcd, options.is_about_entities,
          options.is_about_progress, options.has_databases},
    reached, options.trace);
  // Each actor of a node holds it, through the node's log.
  std::weak_ptr sink = testing::engine::of(run->world).logger()->sinks().at(0);
  auto result = run_trial(*run, options);
  run.reset();
  if (result.failure.empty() && !sink.expired())
    result.failure = "freed: an actor has outlived its node";
  return result;
}

} // namespace althing::simulator
