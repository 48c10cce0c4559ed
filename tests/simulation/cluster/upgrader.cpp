#include "simulation/cluster/upgrader.hpp"

#include "althing/detail/names.hpp"

#include "history/violation.hpp"

namespace althing::simulator {

using detail::newest_level;

upgrader::upgrader(stage& run, fleet& processes)
  : user(run, admin), fleet_(processes) {
  run_.reference.on_upgrade = [this] { check_support(); };
}

upgrader::~upgrader() {
  run_.reference.on_upgrade = nullptr;
}

std::string upgrader::unfinished() const {
  for (const auto& name : fleet_.names(fleet::role::voter))
    if (fleet_[name].running != newest_level)
      return name + " still runs the old release";
  if (run_.reference.state().level != newest_level)
    return "the level has not risen";
  return {};
}

void upgrader::begin() {
  if (!run_.plan.upgrades)
    return;
  auto voters = fleet_.names(fleet::role::voter);
  auto old = voters;
  std::erase_if(old, [this](const auto& x) { return !!fleet_[x].running; });
  auto has_risen = !!run_.reference.state().level;
  if (run_.is_calm) {
    for (const auto& name : old)
      install(name, newest_level);
  } else if (random().one_in(has_risen ? 20 : 6)) {
    run_.reached.count(feat::release_rolled_back);
    install(draw_from(random(), voters), cluster_level{});
  } else if (!old.empty() && random().one_in(2)) {
    install(draw_from(random(), old), newest_level);
  }
  if (!is_asking_ && !has_risen && (old.empty() || random().one_in(2)))
    ask_for_upgrade();
  after(draw_span(random(), 20ms, run_.is_calm ? 200ms : 3s),
        [this] { begin(); });
}

void upgrader::install(const std::string& name, cluster_level release) {
  auto& own = fleet_[name];
  if (own.running)
    supporters_.insert(name);
  if (std::exchange(own.installed, release) == release || own.is_stopping
      || !run_.world.is_running(name))
    return;
  run_.trace(process_, "installs level {} on {}", release.value, name);
  auto downtime = draw_span(random(), 5ms, 500ms);
  if (run_.is_calm || random().one_in(2))
    fleet_.crash(name, false, downtime);
  else
    fleet_.stop(name, downtime);
}

void upgrader::ask_for_upgrade() {
  is_asking_ = true;
  // One that is being put back shows support until it has stopped.
  if (!is_in_doubt_)
    std::erase_if(supporters_, [this](const auto& x) {
      return !fleet_[x].running || !run_.world.is_running(x);
    });
  call(upgrade_request{options()}, [this](const auto& result) {
    is_asking_ = false;
    run_.trace(process_, "upgrade: {}",
               result ? fmt::format("level {}", result->level.value)
                      : describe(result.error()));
    auto code = code_of(error_in(result));
    is_in_doubt_ = is_in_doubt_ || code == errc::outcome_unknown;
    if (code == errc::unsafe_change)
      run_.reached.count(feat::upgrade_refused);
    if (result && result->level > run_.reference.state().level)
      throw checks::violation{"levels",
                              "an upgrade to {} was reported, and not made",
                              result->level.value};
  });
}

void upgrader::check_support() {
  run_.reached.count(feat::level_raised);
  if (!is_asking_ && !is_in_doubt_)
    throw checks::violation{"levels", "an upgrade was refused, and then made"};
  auto stored = run_.reference.state().keys.find(detail::members_key);
  auto listed = stored->parse<pb::VoterList>();
  for (const auto& voter : listed.voters())
    if (const auto& own = fleet_[voter.name()];
        !own.running && !own.may_be_removed && own.added_at < stored->revision
        && !supporters_.contains(voter.name()))
      throw checks::violation{"levels",
                              "the level rose though {} had shown no support",
                              voter.name()};
}

} // namespace althing::simulator
