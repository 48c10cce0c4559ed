#include "simulation/cluster/steward.hpp"

namespace althing::simulator {

steward::steward(stage& run, fleet& processes)
  : user(run, admin), fleet_(processes) {
  for (const auto& name : fleet_.names(fleet::role::voter))
    voters_.insert(name);
}

void steward::begin() {
  if (run_.is_calm || (!run_.plan.changes_voters && !run_.plan.flips_bits))
    return;
  auto is_founded
    = run_.reference.state().members.all().size() >= voters_.size();
  auto is_short = voters_.size() < run_.plan.voters;
  if (!is_founded)
    finish();
  else if (run_.plan.flips_bits && voters_.size() >= 3 && random().one_in(2))
    flip_a_bit(draw_from(random(), voters_));
  else if (!run_.plan.changes_voters)
    is_short ? add() : finish();
  else if (voters_.size() == 1 || (voters_.size() < 5 && random().one_in(2)))
    add();
  else if (voters_.contains(run_.leader) && random().one_in(3))
    remove(run_.leader);
  else
    remove(draw_from(random(), voters_));
}

void steward::finish() {
  task_.clear();
  after(draw_span(random(), 10ms, 5s), [this] { begin(); });
}

void steward::add() {
  auto taken = fleet_.names();
  for (size_t number = 1; number <= fleet::max_voter_names; ++number) {
    auto name = fmt::format("n{}", number);
    if (spent_names_.contains(name)
        || std::find(taken.begin(), taken.end(), name) != taken.end())
      continue;
    task_ = name + " has not got its vote";
    fleet_.add_voter(name);
    await_promotion(name);
    return;
  }
  finish();
}

void steward::await_promotion(const std::string& name) {
  if (!testing::engine::of(run_.world)
         .parts(name)
         ->context()
         .stats->is_promoted) {
    after(50ms, [this, name] { await_promotion(name); });
    return;
  }
  voters_.insert(name);
  run_.reached.count(feat::voter_added);
  finish();
}

void steward::remove(const std::string& name) {
  task_ = name + " cannot be removed";
  run_.trace(process_, "removes {}", name);
  fleet_[name].may_be_removed = true;
  call(remove_voter_request{name},
       [this, name, leads = name == run_.leader](const auto& result) {
         auto code = code_of(error_in(result));
         run_.trace(process_, "removal of {}: {}", name,
                    result ? "done" : describe(result.error()));
         if (!result && code != errc::not_found) {
           if (code != errc::unsafe_change && code != errc::no_leader)
             spent_names_.insert(name);
           after(100ms, [this, name] { remove(name); });
           return;
         }
         voters_.erase(name);
         run_.reached.count(feat::voter_removed);
         run_.reached.count(feat::leader_removed, leads ? 1 : 0);
         // Until then it is started again and again, and must do no harm.
         run_.after(draw_span(random(), 1ms, 3s),
                    [this, name] { fleet_.retire(name); });
         finish();
       });
}

void steward::flip_a_bit(const std::string& name) {
  auto& disk = testing::engine::of(run_.world).machine(name).disk;
  auto file = draw_from(random(), disk.names());
  auto used = disk.contents(file).find_last_not_of('\0') + 1;
  auto offset = random().below(used + 1);
  run_.trace("simulation", "a bit flips in {} of {}, at {}", file, name,
             offset);
  run_.reached.count(feat::flipped_bit);
  disk.flip_bit(file, offset, static_cast<unsigned>(random().below(8)));
  fleet_[name].may_be_damaged = true;
  task_ = name + " has neither started nor reported damage";
  after(draw_span(random(), 1ms, 2s), [this, name] {
    fleet_.crash(name, false, 10ms);
    await_verdict(name);
  });
}

void steward::await_verdict(const std::string& name) {
  if (fleet_[name].is_damaged)
    remove(name);
  else if (fleet_[name].may_be_damaged)
    after(50ms, [this, name] { await_verdict(name); });
  else
    finish();
}

} // namespace althing::simulator
