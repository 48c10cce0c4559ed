#include "althing/registry/service.hpp"

#include "althing/requests/validation.hpp"

namespace althing::detail {

service::service(const node_context& node, std::optional<timespan> patience)
  : node_(node), out_(*node.stats), requests_(node, out_, patience),
    leaderless_since_(node.now()) {
}

void service::open(const link_ptr& caller) {
  callers_[caller->id] = caller;
  send_view(*caller);
}

void service::close(link_id caller) {
  callers_.erase(caller);
  cancel_watches_of(caller);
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
  auto is_answered_here = route_of(request) == route::local
                          || (is_delegated(request) && !request.has_send()
                              && route_of(request) != route::entities);
  if (needed > (is_answered_here ? level() : node_.max_level)) {
    out_.add(caller, request.id(),
             refusal(reject::upgrade_needed(level(), needed)));
  } else if (auto refused = validate(request, *caller)) {
    out_.add(caller, request.id(), refusal(std::move(*refused)));
  } else if (route_of(request) == route::local && node_.role != pb::CLIENT) {
    pb::Reply reply;
    reply.set_revision(known_revision().value);
    reply.mutable_status()->set_name(node_.self.name());
    reply.mutable_status()->set_role(node_.role);
    *reply.mutable_status()->mutable_view() = view_;
    out_.add(caller, request.id(), std::move(reply));
  } else if (request.no_forward() && !request.stale()
             && node_.role != pb::CLIENT && !node_.leads_in(view_)) {
    out_.add(caller, request.id(), refusal(reject::not_leader(view_)));
  } else if (is_delegated(request) && delegate_) {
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
    delegation{caller, request.id(), weight, takes_effect_once(request)});
  delegated_weight_ += weight;
  request.set_id(id);
  delegate_(std::move(request));
}

void service::on_delegated_reply(ticket id, pb::Reply&& reply) {
  auto ended = delegated_.extract(id);
  const auto& asker = ended.mapped();
  delegated_weight_ -= asker.weight;
  out_.add(asker.caller, asker.caller_id, std::move(reply));
}

void service::run() {
  requests_.tick(has_leader());
  // The second round sends the registration that the first may have queued.
  for (auto round = 0; round < 2 && can_dispatch(); ++round)
    if (requests_.has_due(has_leader()))
      dispatch(requests_.take_due(has_leader()));
  if (node_.now() >= watches_end_at())
    end_watches(reject::with(errc::no_leader, "this node has lost its leader"));
  run_watches();
  node_.stats->revision = known_revision().value;
  node_.stats->queued_requests = requests_.size();
  node_.stats->queued_request_bytes = requests_.weight();
  out_.flush();
}

instant service::deadline() const {
  auto end = watches_end_at();
  return std::min(requests_.deadline(), end > node_.now() ? end : never);
}

instant service::watches_end_at() const {
  // A client outlasts its nodes: it resumes wherever a leader turns up.
  if (has_leader() || node_.role == pb::CLIENT)
    return never;
  return leaderless_since_ + leaderless_limit;
}

void service::stop() {
  requests_.fail_all();
  for (const auto& [id, asker] : delegated_)
    out_.add(asker.caller, asker.caller_id,
             refusal(reject::with(
               asker.takes_effect_once ? errc::outcome_unknown : errc::timeout,
               "this node is stopping")));
  end_watches(reject::with(errc::no_leader, "this node is stopping"));
  out_.flush();
}

bool service::set_view(const pb::ClusterView& view) {
  if (view.SerializeAsString() == view_.SerializeAsString())
    return false;
  if (has_leader())
    leaderless_since_ = node_.now();
  if (view.has_leader()
      && std::exchange(last_led_epoch_, view.epoch()) != view.epoch())
    ++node_.stats->leader_changes;
  node_.stats->view.set(view);
  view_ = view;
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
