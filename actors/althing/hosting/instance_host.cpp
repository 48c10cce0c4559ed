#include "althing/hosting/instance_host.hpp"

#include "althing/detail/check.hpp"
#include "althing/detail/job_keys.hpp"

namespace althing::detail {

namespace {

constexpr timespan first_backoff = 100ms;

/// An instance that has run for this long starts over with the first.
constexpr timespan longest_backoff = 10s;

std::pair<uint64_t, uint64_t> identity_of(const pb::Job& job) {
  return {job.id(), job.generation()};
}

} // namespace

void instance_host::on_lease() {
  if (std::exchange(session_, lease_.session.id) != session_) {
    // The registry has dropped all that the old session had.
    for (auto& [which, each] : instances_) {
      each.assignment.reset();
      each.token = revision{};
      each.news.reset();
    }
    assignments_.reset();
    if (session_)
      assignments_ = resuming_watch::start(
        registry_,
        resuming_watch::listing_of(assignments_of(session_),
                                   pb::Watch::DESCENDANTS),
        resuming_watch::handlers{
          .changed = [this](const auto& batch) { on_assignments(batch); },
          .relists = true});
  }
  advance_all({});
}

void instance_host::wind_down() {
  is_winding_down_ = true;
  advance_all({});
}

void instance_host::on_assignments(const pb::WatchBatch& batch) {
  if (batch.synced())
    for (auto& [which, each] : instances_)
      each.assignment.reset();
  std::set<name> changed;
  for (const auto& event : batch.events()) {
    pb::Assignment assignment;
    ALTHING_CHECK(assignment.ParseFromString(event.entry().value()));
    auto& target
      = instances_[*changed.emplace(assignment.path(), assignment.index())
                      .first];
    follow(assignment.path());
    target.assigned_at = revision{event.entry().revision()};
    target.assignment = event.kind() == pb::Event::REMOVE
                          ? std::nullopt
                          : std::optional{std::move(assignment)};
  }
  if (batch.synced())
    advance_all({});
  else
    for (const auto& which : changed)
      advance(which);
}

void instance_host::follow(const std::string& path) {
  auto [at, is_new] = jobs_.try_emplace(path);
  if (!is_new)
    return;
  auto changed = [this, path](const pb::WatchBatch& batch) {
    if (batch.events().empty())
      return;
    ALTHING_CHECK(jobs_.at(path).job.ParseFromString(
      batch.events().rbegin()->entry().value()));
    advance_all(path);
  };
  at->second.task = resuming_watch::start(
    registry_, resuming_watch::listing_of(job_key(path), pb::Watch::KEY),
    resuming_watch::handlers{.changed = changed, .relists = true});
}

/// Of one job or, without a path, of all.
void instance_host::advance_all(const std::string& path) {
  std::vector<name> all;
  for (auto at = instances_.lower_bound({path, 0});
       at != instances_.end() && (path.empty() || at->first.first == path);
       ++at)
    all.push_back(at->first);
  for (const auto& which : all)
    advance(which);
}

const pb::Job* instance_host::wanted_job(const name& which,
                                         const instance& target) const {
  const auto& job = jobs_.at(which.first).job;
  auto is_wanted = !is_winding_down_ && target.assignment
                   && target.assignment->ready()
                   && target.assignment->job() == job.id() && job.has_spec()
                   && !job.spec().stopped();
  return is_wanted ? &job : nullptr;
}

void instance_host::advance(const name& which) {
  auto found = instances_.find(which);
  if (found == instances_.end() || registry_.is_closed())
    return;
  auto& target = found->second;
  const auto* job = wanted_job(which, target);
  auto may_act = lease_.may_act(*node_.env);
  // It has been elsewhere since its start, so its claim may have been ended.
  auto may_be_evicted = job != nullptr && job->spec().early_takeover()
                        && target.assigned_at > target.token;
  if (target.actor != 0
      && (job == nullptr || !may_act || !target.token || may_be_evicted
          || identity_of(*job) != target.started_as || target.kill_at != never))
    stop(which, target);
  if (target.is_busy)
    return;
  if (auto news = std::exchange(target.news, std::nullopt)) {
    write(which, target, std::move(*news));
  } else if (target.actor != 0) {
    return;
  } else if (job != nullptr) {
    if (may_act)
      start(which, target, *job);
  } else if (target.token) {
    pb::ChangeInstance change;
    change.mutable_vacate();
    write(which, target, std::move(change));
  } else if (!target.assignment) {
    forget(which);
  }
}

void instance_host::stop(const name& which, instance& target) {
  auto now = node_.now();
  if (target.kill_at == never)
    runner_.ask_to_stop(target.actor);
  // Half of the margin between suspension and expiry.
  auto is_urgent = !lease_.may_act(*node_.env) || !target.token;
  auto grace = is_urgent ? std::min(node_.stop_grace, node_.member_ttl / 10)
                         : node_.stop_grace;
  target.kill_at = std::min(target.kill_at, now + grace);
  if (now >= target.kill_at)
    runner_.kill(target.actor);
  else
    wake_at(which, target, target.kill_at);
}

void instance_host::start(const name& which, instance& target,
                          const pb::Job& job) {
  // A new config may be the cure, so it does not wait.
  if (std::exchange(target.started_as, identity_of(job)) != identity_of(job)) {
    target.start_at = {};
    target.backoff = {};
  }
  if (node_.now() < target.start_at) {
    wake_at(which, target, target.start_at);
    return;
  }
  pb::ChangeInstance change;
  change.set_start(job.id());
  write(which, target, std::move(change));
}

void instance_host::on_granted(const name& which, instance& target,
                               revision token) {
  target.token = token;
  const auto* job = wanted_job(which, target);
  if (job == nullptr || identity_of(*job) != target.started_as
      || !lease_.may_act(*node_.env))
    return;
  target.started_at = node_.now();
  auto started = runner_.start(*job, which.second, token);
  if (const auto* failure = std::get_if<std::string>(&started)) {
    note_crash(which, target, *failure);
    return;
  }
  target.actor = std::get<uint64_t>(started);
  running_[target.actor] = which;
  if (changes_.admits())
    node_.log->info("instance {} of {} has started, with token {}",
                    which.second, which.first, token.value);
  target.news.emplace().set_running(target.actor);
}

void instance_host::on_down(uint64_t actor, const std::string& reason) {
  auto ended = running_.extract(actor);
  if (!ended)
    return;
  const auto& which = ended.mapped();
  auto& target = instances_.at(which);
  target.actor = 0;
  target.news.reset();
  if (std::exchange(target.kill_at, never) == never)
    note_crash(which, target, reason);
  else if (changes_.admits())
    node_.log->info("instance {} of {} has stopped", which.second, which.first);
  advance(which);
}

void instance_host::note_crash(const name& which, instance& target,
                               const std::string& reason) {
  auto now = node_.now();
  if (now - target.started_at >= longest_backoff)
    target.backoff = {};
  target.backoff
    = std::clamp(2 * target.backoff, first_backoff, longest_backoff);
  target.start_at = now + target.backoff;
  auto text = as_printable(reason, limits::kib);
  if (crashes_.admits())
    node_.log->warn("instance {} of {} has crashed: {}", which.second,
                    which.first, text);
  target.news.emplace().set_crashed(std::move(text));
}

void instance_host::write(const name& which, instance& target,
                          pb::ChangeInstance change) {
  change.set_path(which.first);
  change.set_index(which.second);
  change.set_token(target.token.value);
  auto kind = change.change_case();
  auto request = lease_.request();
  *request.mutable_change_instance() = std::move(change);
  target.is_busy = true;
  retry_forever(
    registry_, std::move(request),
    [this, which, kind, session = session_](const pb::Reply& reply) {
      auto& written = instances_.at(which);
      written.is_busy = false;
      if (session == session_ && !registry_.is_closed()) {
        if (kind != pb::ChangeInstance::kStart) {
          if (kind == pb::ChangeInstance::kVacate || reply.has_error())
            written.token = revision{};
        } else if (reply.has_error()) {
          written.token = revision{reply.claim().token()};
          // The registry refused the claim. The watch on this member's
          // assignments will bring the reason.
          written.start_at = node_.now() + task_retry_delay;
        } else {
          on_granted(which, written, revision{reply.claim().token()});
        }
      }
      advance(which);
    });
}

void instance_host::wake_at(const name& which, instance& target, instant due) {
  registry_.cancel_timer(target.timer);
  target.timer
    = registry_.after(due - node_.now(), [this, which] { advance(which); });
}

void instance_host::forget(const name& which) {
  registry_.cancel_timer(instances_.at(which).timer);
  instances_.erase(which);
  auto next = instances_.lower_bound({which.first, 0});
  if (next == instances_.end() || next->first.first != which.first)
    jobs_.erase(which.first);
}

} // namespace althing::detail
