#include "simulation/cluster/fleet.hpp"

#include "history/checks.hpp"

namespace althing::simulator {

using testing::simulation;

fleet::fleet(stage& run) : run_(run) {
  const auto& plan = run_.plan;
  workloads_.push_back(key_workload(run));
  for (auto [is_wanted, make] :
       {std::pair{plan.has_sessions, &session_workload},
        {plan.has_locks, &lock_workload},
        {plan.has_watches, &watch_workload},
        {plan.has_jobs, &job_workload},
        {plan.has_entities, &entity_workload},
        {plan.has_sharded, &sharded_workload},
        {plan.has_rights, &rights_workload}})
    if (is_wanted)
      workloads_.push_back(make(run));
  auto is_changing = plan.changes_voters || plan.flips_bits;
  for (size_t each = 1; each <= (is_changing ? max_voter_names : plan.voters);
       ++each)
    voter_names_.push_back(fmt::format("n{}", each));
  node_options founder;
  for (size_t each = 0; each < plan.voters; ++each)
    founder.voters[voter_names_[each]]
      = simulation::address_of(voter_names_[each]);
  run_.world.set_network(plan.network);
  for (const auto& [name, address] : founder.voters)
    add(name, role::voter, founder);
  for (size_t each = 1; each <= plan.workers; ++each)
    add(fmt::format("w{}", each), role::worker, {});
  add(admin, role::client, {});
  for (size_t each = 1; each < plan.clients; ++each)
    add(fmt::format("c{}", each), role::client, {});
}

fleet::~fleet() {
  // Their actors refer to the workloads.
  for (auto& [name, each] : processes_) {
    each.users.clear();
    testing::engine::of(run_.world).kill(name);
  }
  run_.world.run_for({});
}

std::vector<std::string> fleet::names() const {
  std::vector<std::string> all;
  for (const auto& [name, each] : processes_)
    if (!each.is_retired)
      all.push_back(name);
  return all;
}

std::vector<std::string> fleet::names(role wanted) const {
  auto all = names();
  std::erase_if(all,
                [&](const auto& x) { return processes_.at(x).role != wanted; });
  return all;
}

void fleet::add_voter(const std::string& name) {
  if (processes_.contains(name)) {
    run_.world.set_disk(name, run_.plan.disk);
    run_.world.wipe_disk(name);
  }
  add(name, role::voter, {.join_as = member_role::voter});
}

void fleet::add(const std::string& name, role kind, node_options options) {
  auto& own = processes_[name];
  own = {kind, own.start, run_.reference.state().revision};
  auto endpoints = voter_names_;
  std::erase(endpoints, name);
  std::rotate(
    endpoints.begin(),
    endpoints.begin()
      + static_cast<ptrdiff_t>(run_.random().below(endpoints.size() + 1)),
    endpoints.end());
  if (kind == role::client) {
    on_started(name, run_.world.start_client(name, endpoints));
    return;
  }
  for (const auto& each :
       options.voters.empty() ? endpoints : std::vector<std::string>{})
    options.join.push_back(simulation::address_of(each));
  if (run_.plan.is_on_etcd && kind == role::voter) {
    options = {.journal = journal_kind::etcd,
               .etcd = {.endpoints = {"e1:2379", "e2:2379"}, .compacts = true}};
    testing::engine::of(run_.world).machine(name).etcd
      = [&run = run_, name] { return run.etcd.connect(name); };
  }
  own.installed
    = run_.plan.upgrades && !run_.is_calm && !run_.random().one_in(4)
        ? cluster_level{}
        : detail::newest_level;
  choose_release(name);
  options.name = name;
  options.election_timeout = run_.plan.election_timeout;
  options.member_ttl = run_.plan.member_ttl;
  options.stop_grace = run_.plan.stop_grace;
  options.rebalance_on_join = run_.plan.rebalance_on_join;
  options.on_failure
    = [this, name](const caf::error& why) { on_failure(name, why); };
  testing::engine::of(run_.world).machine(name).database
    = [&run = run_, name](const std::string& uri) {
        return run.databases.connect(uri, name);
      };
  for (const auto& each : workloads_)
    each->configure(options);
  on_started(name, run_.world.start(std::move(options)));
  run_.world.set_disk(name, run_.plan.disk);
}

void fleet::choose_release(const std::string& name) {
  auto& own = processes_.at(name);
  testing::engine::of(run_.world).tuning.max_level = own.running
    = own.installed;
}

void fleet::on_started(const std::string& name, const caf::error& refusal) {
  if (refusal) {
    on_failure(name, refusal);
    return;
  }
  auto& own = processes_.at(name);
  ++own.start;
  own.is_stopping = false;
  // A start reads every file.
  own.may_be_damaged = false;
  const auto* member
    = own.role != role::client ? &run_.world.node(name) : nullptr;
  for (const auto& work : workloads_) {
    for (auto& each : work->users_for(name, member)) {
      each->start();
      own.users.push_back(std::move(each));
    }
  }
}

void fleet::on_failure(const std::string& name, const caf::error& reason) {
  auto& own = processes_.at(name);
  auto says = [text = describe(reason)](std::string_view words) {
    return text.find(words) != std::string::npos;
  };
  if (own.has_bad_disk && says("cannot write")) {
    run_.reached.count(feat::stopped_by_disk);
  } else if (own.may_be_damaged && says("is damaged at offset")) {
    run_.reached.count(feat::damage_reported);
    own.is_damaged = true;
  } else if (!own.running && says("supports only level 0")) {
    run_.reached.count(feat::old_release_shut_out);
    own.installed = detail::newest_level;
  } else if (!own.may_be_removed || !says("was removed from the voters")) {
    run_.fail(
      checks::violation{"no node fails", "{}: {}", name, describe(reason)});
  }
  run_.after(draw_span(run_.random(), 50ms, 1s),
             [this, name, start = own.start] {
               if (processes_.at(name).start != start)
                 return;
               // What a failed sync has left in the page cache is lost only
               // now.
               if (!run_.is_calm && !run_.world.is_running(name)
                   && run_.random().one_in(3)) {
                 crash(name, true, 10ms);
               } else {
                 // A stalled actor may hold up the node's end.
                 processes_.at(name).is_stopping = run_.world.is_running(name);
                 revive(name);
               }
             });
}

void fleet::drop_users(const std::string& name) {
  processes_.at(name).users.clear();
  run_.exclusion.end_all_of(name);
}

void fleet::retire(const std::string& name) {
  processes_.at(name).is_retired = true;
  drop_users(name);
  run_.world.kill(name);
}

void fleet::crash(const std::string& name, bool loses_power,
                  timespan downtime) {
  if (testing::engine::of(run_.world).machine(name).has_disk_work())
    run_.reached.count(feat::crash_during_disk_work);
  drop_users(name);
  if (loses_power)
    run_.world.power_off(name);
  else
    run_.world.kill(name);
  run_.after(downtime, [this, name] { revive(name); });
}

void fleet::stop(const std::string& name, timespan downtime) {
  processes_.at(name).is_stopping = true;
  run_.world.stop(name);
  run_.after(downtime, [this, name] { revive(name); });
}

void fleet::revive(const std::string& name) {
  auto& own = processes_.at(name);
  if (own.is_retired || own.is_damaged)
    return;
  if (!run_.world.is_running(name)) {
    drop_users(name);
    choose_release(name);
    on_started(name, run_.world.restart(name));
  } else if (own.is_stopping) {
    run_.after(50ms, [this, name] { revive(name); });
  }
}

std::string fleet::unfinished() const {
  for (const auto& name : names()) {
    const auto& own = processes_.at(name);
    if (!run_.world.is_running(name) || own.is_stopping)
      return name + " is not running";
    for (const auto& each : own.users)
      if (auto what = each->unfinished(); !what.empty())
        return fmt::format("in {}, {}", name, what);
  }
  for (const auto& each : workloads_)
    if (auto what = each->unfinished(); !what.empty())
      return what;
  return unfinished_membership();
}

std::string fleet::unfinished_membership() const {
  const auto& state = run_.reference.state();
  std::set<std::string> missing;
  for (auto kind : {role::voter, role::worker})
    for (const auto& name : names(kind))
      missing.insert(name);
  for (const auto& [id, member] : state.members.all())
    if (missing.erase(member.name()) == 0
        || testing::engine::of(run_.world)
               .parts(member.name())
               ->context()
               .process.value
             != member.process())
      return fmt::format("an earlier {} is still a member", member.name());
  if (!missing.empty())
    return *missing.begin() + " is no member";
  for (const auto& [id, session] : state.sessions.all())
    if (!state.members.all().contains(id))
      return fmt::format("session {} is dead, and has not ended", id.value);
  if (!state.locks.all().empty())
    return state.locks.all().begin()->first + " is still held";
  checks::timeline keys{run_.history.changes};
  for (const auto* each : keys.all_at(state.revision))
    if (each->owner)
      return each->key + " has outlived its session";
  return {};
}

void fleet::check() const {
  for (const auto& each : workloads_)
    each->check();
}

} // namespace althing::simulator
