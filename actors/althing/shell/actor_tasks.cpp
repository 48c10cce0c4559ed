#include "althing/shell/actor_tasks.hpp"

#include "althing/detail/names.hpp"

#include <set>

namespace althing::detail {

// A task may be answered, and removed, before `start` has returned, if it is
// refused on the spot. So each is looked up again before it is stored.

uint64_t actor_tasks::add(running task) {
  auto id = registry_.new_id();
  if (task.owner)
    monitors_.add(task.owner, id,
                  [this, id](const caf::error&) { remove(id); });
  tasks_.emplace(id, std::move(task));
  return id;
}

void actor_tasks::remove(uint64_t id) {
  auto removed = tasks_.extract(id);
  if (!removed)
    return;
  const auto& task = removed.mapped();
  if (task.owner)
    monitors_.remove(task.owner, id);
  // Nothing renews the session from here on, whether or not its close arrives.
  if (task.session && task.session->get().id)
    tell_tied_holders(task, session_state::expired);
}

actor_tasks::running* actor_tasks::find(uint64_t id) {
  auto found = tasks_.find(id);
  return found == tasks_.end() ? nullptr : &found->second;
}

void actor_tasks::keep_session(const keep_session_request& request,
                               const caf::actor& owner,
                               const promise_of<session>& promise) {
  auto id = add({owner});
  auto opened = [this, id, promise](pb::Reply& reply) {
    if (reply.has_error())
      remove(id);
    fulfil(promise, reply);
  };
  auto changed = [this, id, owner](kept_session::standing now, bool is_new) {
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
  for (const auto& [other, task] : tasks_)
    if (task.owner && task.under.id == news.id
        && told.insert(task.owner.id()).second)
      shim::anon_send(task.owner, news);
}

void actor_tasks::acquire(acquire_request request, const caf::actor& owner,
                          const promise_of<grant>& promise) {
  auto id = add(
    {.owner = request.tied ? owner : caf::actor{}, .under = request.session});
  // A holder that comes late must still learn that the session is suspended.
  if (request.tied)
    for (const auto& [other, task] : tasks_)
      if (task.session && task.owner != owner
          && task.session->get().id == request.session.id
          && task.session->current().state == session_state::suspended)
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
  for (const auto& [id, task] : tasks_) {
    if (task.session && task.session->get().secret == closed.secret) {
      task.session->disown();
      remove(id);
      return;
    }
  }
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
  auto lock = canonical_lock(request.lock);
  for (const auto& [id, task] : tasks_) {
    if (task.claim && task.owner == owner && task.claim->is_held()
        && task.claim->claim().lock() == lock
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
  for (const auto& [id, task] : tasks_)
    if (task.candidacy && task.owner == owner && task.lock == lock)
      return id;
  return 0;
}

void actor_tasks::campaign(campaign_request request, const caf::actor& owner,
                           promise_of<empty_result> promise) {
  auto refused = candidacy::check(request);
  auto lock = canonical_lock(request.lock);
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
  auto id = find_candidacy(canonical_lock(lock), owner);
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
