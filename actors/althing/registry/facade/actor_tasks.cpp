#include "althing/registry/facade/actor_tasks.hpp"

#include "althing/detail/names.hpp"

#include <set>

namespace althing::detail {

// A task may be answered, and removed, before `start` has returned, if it is
// refused on the spot. So each is looked up again before it is stored.

uint64_t actor_tasks::add(running task) {
  auto id = registry_.new_id();
  if (task.owner) {
    monitors_.add(task.owner, id,
                  [this, id](const caf::error&) { remove(id); });
    by_session_.emplace(task.under.id, id);
    by_owner_.emplace(task.owner.id(), task.lock, id);
  }
  tasks_.emplace(id, std::move(task));
  return id;
}

void actor_tasks::remove(uint64_t id) {
  auto removed = tasks_.extract(id);
  if (!removed)
    return;
  const auto& task = removed.mapped();
  if (task.owner) {
    monitors_.remove(task.owner, id);
    by_session_.erase({task.under.id, id});
    by_owner_.erase({task.owner.id(), task.lock, id});
  }
  // Nothing renews the session from here on, whether or not its close arrives.
  if (task.session && keepers_.erase(task.session->get().id) > 0)
    tell_tied_holders(task, session_state::expired);
}

actor_tasks::running* actor_tasks::find(uint64_t id) {
  auto found = tasks_.find(id);
  return found == tasks_.end() ? nullptr : &found->second;
}

const actor_tasks::running* actor_tasks::keeper_of(session_id id) const {
  auto found = keepers_.find(id);
  return found == keepers_.end() ? nullptr : &tasks_.at(found->second);
}

std::vector<uint64_t> actor_tasks::tasks_of(const caf::actor& owner,
                                            const std::string& lock) const {
  std::vector<uint64_t> ids;
  if (!owner)
    return ids;
  auto end = by_owner_.upper_bound({owner.id(), lock, UINT64_MAX});
  for (auto at = by_owner_.lower_bound({owner.id(), lock, 0}); at != end; ++at)
    ids.push_back(std::get<2>(*at));
  return ids;
}

void actor_tasks::keep_session(const keep_session_request& request,
                               const caf::actor& owner,
                               const promise_of<session>& promise) {
  auto id = add({owner});
  auto opened = [this, id, promise](pb::Reply& reply) {
    if (reply.has_error())
      remove(id);
    else if (find(id) != nullptr)
      keepers_[session_id{reply.session().id()}] = id;
    fulfil(promise, reply);
  };
  auto changed = [this, id, owner](kept_session::lease now, bool is_new) {
    if (!is_new)
      return;
    const auto& kept = tasks_.at(id);
    shim::anon_send(owner, session_changed{kept.session->get().id, now.state});
    if (now.state == session_state::expired)
      remove(id);
    else if (now.state != session_state::connected)
      tell_tied_holders(kept, now.state);
  };
  auto started = kept_session::start(registry_, request,
                                     kept_session::handlers{opened, changed});
  if (auto* task = find(id))
    task->session = std::move(started);
}

void actor_tasks::tell_tied_holders(const running& kept,
                                    session_state state) const {
  session_changed news{kept.session->get().id, state};
  std::set<caf::actor_id> told{kept.owner.id()};
  for (auto at = by_session_.lower_bound({news.id, 0});
       at != by_session_.end() && at->first == news.id; ++at)
    if (const auto& owner = tasks_.at(at->second).owner;
        told.insert(owner.id()).second)
      shim::anon_send(owner, news);
}

void actor_tasks::acquire(acquire_request request, const caf::actor& owner,
                          const promise_of<grant>& promise) {
  auto id = add({.owner = request.tied ? owner : caf::actor{},
                 .under = request.session,
                 .lock = trim_slashes(request.lock)});
  // A holder that comes late must still learn that the session is suspended.
  if (const auto* kept = keeper_of(request.session.id);
      request.tied && kept != nullptr && kept->owner != owner
      && kept->session->current().state == session_state::suspended)
    shim::anon_send(
      owner, session_changed{request.session.id, session_state::suspended});
  lock_claim::handlers on;
  on.decided = [this, id, promise, tied = request.tied](pb::Reply& reply) {
    if (reply.has_error() || !tied)
      remove(id);
    fulfil(promise, reply);
  };
  if (request.tied)
    on.lost = [this, id, owner] {
      shim::anon_send(owner, lock_lost{grant_of(tasks_.at(id).claim->claim())});
      remove(id);
    };
  auto started
    = lock_claim::start(registry_, to_pb(std::move(request)), std::move(on));
  if (auto* task = find(id))
    task->claim = std::move(started);
}

void actor_tasks::before_closing(const session& closed) {
  const auto* kept = keeper_of(session_of(closed.secret));
  if (kept == nullptr || kept->session->get().secret != closed.secret)
    return;
  kept->session->disown();
  remove(keepers_.at(kept->session->get().id));
}

void actor_tasks::release(release_request request, const caf::actor& sender,
                          const promise_of<empty_result>& promise) {
  // Through its task, so that the holder is not told that it has lost the lock.
  if (auto id = find_tied_claim(request, sender); id != 0) {
    tasks_.at(id).claim->release(within(request.options.timeout, promise));
    remove(id);
    return;
  }
  registry_.call(to_pb(std::move(request)),
                 [promise](pb::Reply& reply) { fulfil(promise, reply); });
}

/// For a request that goes on through an outage, which its answer does not.
caller::reply_handler actor_tasks::within(timespan limit,
                                          promise_of<empty_result> promise) {
  auto shared = std::make_shared<promise_of<empty_result>>(std::move(promise));
  auto timer
    = registry_.after(std::min<timespan>(limit, limits::max_timeout), [shared] {
        shared->deliver(to_caf_error(reject::with(errc::outcome_unknown)));
      });
  return [this, shared, timer](pb::Reply& reply) {
    if (registry_.cancel_timer(timer))
      fulfil(*shared, reply);
  };
}

uint64_t actor_tasks::find_tied_claim(const release_request& request,
                                      const caf::actor& owner) const {
  if (!request.session || request.force)
    return 0;
  std::set<std::string> holders;
  uint64_t latest = 0;
  for (auto id : tasks_of(owner, trim_slashes(request.lock))) {
    const auto& task = tasks_.at(id);
    if (task.claim && task.claim->is_held()
        && task.under.secret == request.session->secret
        && (request.holder.empty()
            || request.holder == task.claim->claim().holder())) {
      holders.insert(task.claim->claim().holder());
      latest = id;
    }
  }
  return holders.size() == 1 ? latest : 0;
}

uint64_t actor_tasks::find_candidacy(const std::string& lock,
                                     const caf::actor& owner) const {
  for (auto id : tasks_of(owner, lock))
    if (tasks_.at(id).candidacy)
      return id;
  return 0;
}

void actor_tasks::campaign(campaign_request request, const caf::actor& owner,
                           promise_of<empty_result> promise) {
  auto refused = candidacy::check(request);
  auto lock = trim_slashes(request.lock);
  if (!refused && find_candidacy(lock, owner) != 0)
    refused = reject::invalid_argument("lock", "already has this candidate");
  if (refused) {
    promise.deliver(to_caf_error(*refused));
    return;
  }
  promise.deliver(empty_result{});
  auto changed
    = [owner, lock](const std::optional<grant>& active, instant, bool is_new) {
        if (is_new && active)
          shim::anon_send(owner, elected{*active});
        else if (is_new)
          shim::anon_send(owner, stand_by{lock});
      };
  add({.owner = owner,
       .candidacy = candidacy::start(registry_, std::move(request), changed),
       .lock = lock});
}

void actor_tasks::resign(const std::string& lock, const caf::actor& owner,
                         promise_of<empty_result> promise) {
  auto id = find_candidacy(trim_slashes(lock), owner);
  if (id == 0) {
    promise.deliver(to_caf_error(
      reject::with(errc::not_found, "the sender is no candidate there")));
    return;
  }
  tasks_.at(id).candidacy->resign(
    within(limits::default_timeout, std::move(promise)));
  remove(id);
}

} // namespace althing::detail
