#include "althing/registry/service.hpp"

#include "althing/requests/validation.hpp"

#include <algorithm>

namespace althing::detail {

service::service(const node_context& node, std::optional<timespan> patience)
  : node_(node), out_(node), requests_(node, out_, patience),
    guard_(node,
           [this](pb::Frame frame) {
             if (!is_open(guard_link_))
               open(guard_link_);
             receive(guard_link_, *frame.mutable_requests());
           }),
    leaderless_since_(node.now()) {
  guard_link_ = std::make_shared<link>(link{
    node.new_link_id(), node.self.name(), node.role, [this](pb::Frame frame) {
      if (frame.has_replies())
        guard_.receive(*frame.mutable_replies());
    }});
}

void service::open(const link_ptr& caller) {
  callers_[caller->id] = caller;
  send_view(*caller);
}

void service::close(link_id caller) {
  callers_.erase(caller);
  cancel_watches_of(caller);
  out_.forget(caller);
}

void service::receive(const link_ptr& caller, pb::Requests& requests) {
  for (auto& request : *requests.mutable_requests())
    admit(caller, std::move(request));
  for (auto id : requests.acknowledged_watches())
    acknowledge_watch({caller->id, id});
  for (auto id : requests.cancelled_watches())
    cancel_watch({caller->id, id});
}

void service::admit(const link_ptr& caller, pb::Request&& request) {
  // A client's own requests are all known to it, and the next node checks them.
  auto needed
    = node_.role != pb::CLIENT ? level_needed_by(request) : cluster_level{};
  // A node that has just started does not know the level yet. Below it, there
  // is no type of entities, and the read that shows this gets the error. A send
  // never touches the journal.
  auto is_answered_here = route_of(request) == request_route::local
                          || (is_delegated(request) && !request.has_send()
                              && route_of(request) != request_route::entities);
  if (needed > (is_answered_here ? level() : node_.max_level)) {
    out_.add(caller, request.id(),
             refusal(reject::upgrade_needed(level(), needed)));
  } else if (auto refused = validate(request, *caller)) {
    guard_.note_refusal(*caller, *refused);
    out_.add(caller, request.id(), refusal(std::move(*refused)));
  } else if (route_of(request) == request_route::local
             && node_.role != pb::CLIENT) {
    pb::Reply reply;
    reply.set_revision(known_revision().value);
    reply.mutable_status()->set_name(node_.self.name());
    reply.mutable_status()->set_role(node_.role);
    *reply.mutable_status()->mutable_view() = view_;
    out_.add(caller, request.id(), std::move(reply));
  } else if (obstacle_to(*caller, request)
             || !guard_.must_hold(*caller, request)) {
    let_in(caller, std::move(request), needed);
  } else if (!guard_.hold(caller, request)) {
    out_.add(caller, request.id(), refusal(reject::with(errc::overloaded)));
  }
}

rejection service::obstacle_to(const link& caller,
                               const pb::Request& request) const {
  if (request.no_forward() && !request.stale() && node_.role != pb::CLIENT
      && !node_.leads_in(view_))
    return reject::not_leader(view_);
  if (is_turned_away(caller, request))
    return reject::with(errc::no_leader, "this node is stopping");
  return std::nullopt;
}

void service::let_in(const link_ptr& caller, pb::Request&& request,
                     cluster_level needed) {
  auto refused = obstacle_to(*caller, request);
  if (refused || (refused = guard_.check(*caller, request, level()))) {
    out_.add(caller, request.id(), refusal(std::move(*refused)));
  } else if ((is_delegated(request) && delegate_)
             || (request.has_evict() && node_.role == pb::VOTER)) {
    begin_delegated(caller, std::move(request));
  } else {
    requests_.admit(caller, std::move(request), needed);
  }
}

void service::begin_delegated(const link_ptr& caller, pb::Request&& request) {
  auto weight = request.ByteSizeLong();
  if (delegated_.size() >= request_table::max_requests
      || delegated_weight_ >= request_table::max_weight
      || caller->is_congested()) {
    out_.add(caller, request.id(), refusal(reject::with(errc::overloaded)));
    return;
  }
  auto id = requests_.new_ticket();
  delegated_.emplace_hint(
    delegated_.end(), id,
    delegation{caller, request.id(), weight, takes_effect_once(request),
               request.has_evict() ? std::make_unique<pb::Request>(request)
                                   : nullptr});
  delegated_weight_ += weight;
  request.set_id(id);
  delegate_(std::move(request));
}

void service::on_delegated_reply(ticket id, pb::Reply&& reply) {
  auto ended = delegated_.extract(id);
  const auto& asker = ended.mapped();
  delegated_weight_ -= asker.weight;
  if (!asker.eviction || reply.has_error()) {
    out_.add(asker.caller, asker.caller_id, std::move(reply));
    return;
  }
  asker.eviction->mutable_evict()->set_incarnation(
    reply.members().empty() ? 0 : reply.members(0).incarnation());
  auto needed = level_needed_by(*asker.eviction);
  requests_.admit(asker.caller, std::move(*asker.eviction), needed);
}

void service::begin_stopping() {
  // The docs ask for an election timeout of ten round trips.
  auto lingered = node_.now() + node_.election_timeout / 3;
  stopping_ = {lingered, lingered + std::max<timespan>(node_.stop_grace, 1s)};
  set_view(view_);
}

void service::advance_stop() {
  auto is_remote_client = [](const auto& x) {
    return x.second->role == pb::CLIENT && x.second->process;
  };
  if (stopping_ && !stopping_->last_taken
      && (node_.now() >= stopping_->linger_until
          || std::ranges::none_of(callers_, is_remote_client)))
    stopping_->last_taken = requests_.new_ticket();
}

bool service::is_turned_away(const link& caller,
                             const pb::Request& request) const {
  if (!stopping_ || !stopping_->last_taken || caller.role != pb::CLIENT
      || has_high_priority(request))
    return false;
  // With an id of its own, a client repeats a write at the next node.
  auto has_id = request.has_write_id() || request.entity().has_call_id();
  return is_sent_once(request) || (takes_effect_once(request) && !has_id);
}

bool service::has_finished() const {
  if (!stopping_ || !stopping_->last_taken)
    return false;
  auto last = *stopping_->last_taken;
  auto is_open = (!delegated_.empty() && delegated_.begin()->first <= last)
                 || (has_leader() && view_.condition().trouble().empty()
                     && requests_.has_any_up_to(last));
  return !is_open || node_.now() >= stopping_->give_up_at;
}

void service::run_guard() {
  guard_.run();
  if (guard_.take_change())
    end_forbidden_watches();
  for (auto& each : guard_.take_due()) {
    auto needed = level_needed_by(each.request);
    if (each.request.timeout_ms() != 0)
      let_in(each.caller, std::move(each.request), needed);
    else
      out_.add(each.caller, each.request.id(),
               refusal(reject::with(errc::no_leader)));
  }
}

void service::run() {
  run_guard();
  run_batches();
  requests_.tick(has_leader());
  // The second round sends the registration that the first may have queued.
  for (auto round = 0; round < 2 && can_dispatch(); ++round)
    if (requests_.has_due(has_leader()))
      dispatch(requests_.take_due(has_leader()));
  if (node_.now() >= watches_end_at())
    end_watches(reject::with(errc::no_leader, "this node has lost its leader"));
  node_.stats->queued_requests = requests_.size() + delegated_.size();
  node_.stats->queued_request_bytes = requests_.weight() + delegated_weight_;
  run_watches();
  advance_stop();
  node_.stats->revision = known_revision().value;
  out_.flush();
}

instant service::deadline() const {
  auto next
    = std::min({requests_.deadline(), out_.deadline(), guard_.deadline()});
  for (auto due :
       {watches_end_at(), stopping_ ? stopping_->linger_until : never,
        stopping_ ? stopping_->give_up_at : never})
    next = due > node_.now() ? std::min(next, due) : next;
  return next;
}

instant service::watches_end_at() const {
  // A client outlasts its nodes: it resumes wherever a leader turns up.
  if (has_leader() || node_.role == pb::CLIENT)
    return never;
  return leaderless_since_ + leaderless_limit;
}

void service::stop() {
  for (const auto& each : guard_.stop())
    out_.add(each.caller, each.request.id(),
             refusal(reject::with(errc::no_leader, "this node is stopping")));
  requests_.fail_all();
  for (const auto& [id, asker] : delegated_)
    out_.add(asker.caller, asker.caller_id,
             refusal(reject::with(
               asker.takes_effect_once ? errc::outcome_unknown : errc::timeout,
               "this node is stopping")));
  end_watches(reject::with(errc::no_leader, "this node is stopping"));
  out_.flush_last();
}

bool service::set_view(pb::ClusterView view) {
  if (stopping_)
    view.mutable_condition()->set_is_stopping(true);
  if (view.SerializeAsString() == view_.SerializeAsString())
    return false;
  if (has_leader())
    leaderless_since_ = node_.now();
  if (view.has_leader()
      && std::exchange(last_led_epoch_, view.epoch()) != view.epoch())
    ++node_.stats->leader_changes;
  node_.stats->view.set(view);
  view_ = std::move(view);
  guard_.set_has_leader(has_leader());
  for (const auto& [id, caller] : callers_)
    send_view(*caller);
  return true;
}

void service::send_view(const link& to) const {
  pb::Frame frame;
  *frame.mutable_view() = view_;
  to.send(std::move(frame));
}

} // namespace althing::detail
