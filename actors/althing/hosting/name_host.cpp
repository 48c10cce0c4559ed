#include "althing/hosting/name_host.hpp"

#include "althing/coordination/task.hpp"
#include "althing/detail/rejections.hpp"
#include "althing/requests/refusal.hpp"

namespace althing::detail {

void name_host::add(pb::Registration wanted, timespan timeout,
                    caller::reply_handler added) {
  auto id = wanted.id();
  entries_.emplace(id, entry{std::move(wanted)});
  await(id, timeout, std::move(added));
  advance(id);
}

void name_host::remove(uint64_t id, timespan timeout,
                       caller::reply_handler removed) {
  auto& target = entries_.at(id);
  auto overtaken = refusal(
    reject::with(errc::outcome_unknown,
                 "the actor has ended or was unregistered meanwhile"));
  answer(target, overtaken);
  await(id, timeout, std::move(removed));
  give_up(id, false);
  advance(id);
}

void name_host::on_lease() {
  std::vector<uint64_t> all;
  all.reserve(entries_.size());
  for (const auto& [id, each] : entries_)
    all.push_back(id);
  for (auto id : all)
    advance(id);
}

void name_host::wind_down() {
  is_winding_down_ = true;
  on_lease();
}

void name_host::await(uint64_t id, timespan timeout,
                      caller::reply_handler on_answer) {
  auto& target = entries_.at(id);
  target.answer = std::move(on_answer);
  target.timer = registry_.after(
    std::min<timespan>(timeout, limits::max_timeout), [this, id] {
      auto& late = entries_.at(id);
      auto reply = refusal(
        reject::with(late.is_busy ? errc::outcome_unknown : errc::no_leader));
      answer(late, reply);
      give_up(id, false);
      advance(id);
    });
}

void name_host::answer(entry& of, pb::Reply& reply) {
  registry_.cancel_timer(of.timer);
  if (auto waiting = std::exchange(of.answer, nullptr))
    waiting(reply);
}

void name_host::give_up(uint64_t id, bool is_lost) {
  auto& target = entries_.at(id);
  shut(target);
  if (std::exchange(target.is_wanted, false))
    activations_.ended(id, is_lost);
}

void name_host::shut(entry& of) {
  if (of.registration.actor() != 0)
    activations_.shut(of.registration.actor());
  of.registration.clear_actor();
}

void name_host::advance(uint64_t id) {
  auto& target = entries_.at(id);
  auto session = lease_.session.id;
  auto may_act
    = lease_.may_act(*node_.env) && session != expired_ && !is_winding_down_;
  if (!may_act || (target.session && target.session != session))
    shut(target);
  if (target.session != session)
    target.session = session_id{};
  if (target.is_busy || registry_.is_closed())
    return;
  auto request = lease_.request();
  if (!target.is_wanted && !target.session) {
    pb::Reply done;
    answer(target, done);
    entries_.erase(id);
  } else if (!target.is_wanted) {
    target.is_busy = true;
    *request.mutable_unregister_actor() = target.registration;
    retry_forever(registry_, std::move(request), [this, id](const pb::Reply&) {
      entries_.at(id).is_busy = false;
      entries_.at(id).session = session_id{};
      advance(id);
    });
  } else if (may_act && target.registration.actor() == 0) {
    target.is_busy = true;
    target.registration.set_actor(activations_.open(id));
    *request.mutable_register_actor() = target.registration;
    retry_forever(registry_, std::move(request),
                  [this, id, session](pb::Reply& reply) {
                    on_registered(id, session, reply);
                  });
  }
}

void name_host::on_registered(uint64_t id, session_id session,
                              pb::Reply& reply) {
  auto& target = entries_.at(id);
  target.is_busy = false;
  if (code_of(reply.error()) == errc::session_expired) {
    expired_ = session;
    shut(target);
  } else {
    if (!reply.has_error())
      target.session = session;
    auto is_first = target.answer != nullptr;
    if (target.is_wanted)
      answer(target, reply);
    if (reply.has_error())
      give_up(id, !is_first && !registry_.is_closed());
  }
  advance(id);
}

} // namespace althing::detail
