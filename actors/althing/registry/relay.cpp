#include "althing/registry/relay.hpp"

#include "althing/detail/conversions.hpp"
#include "althing/membership/releases.hpp"
#include "althing/requests/validation.hpp"

#include <fmt/core.h>

namespace althing::detail {

namespace {

/// The voter's deadline is this much earlier, so that its exact error arrives
/// before the doubt of a timeout here.
constexpr timespan answer_margin = 20ms;

constexpr timespan resume_delay = 100ms;

} // namespace

relay::relay(const node_context& node) : service(node, std::nullopt) {
}

void relay::set_uplink(link_ptr uplink) {
  uplink_ = std::move(uplink);
  draft_.Clear();
  draft_bytes_ = 0;
  auto unknown = view_;
  unknown.clear_leader();
  set_view(unknown);
  requests_.resend_all();
  for (auto& [key, target] : feeds_)
    detach(key, target);
  resume_at_ = node_.now();
}

void relay::receive_from_uplink(const link& from, pb::Frame& frame) {
  if (!uplink_ || from.id != uplink_->id)
    return;
  if (frame.has_view()) {
    // A voter that lags must not take this node back to an older leader.
    if (frame.view().epoch() < view_.epoch()) {
      frame.mutable_view()->set_epoch(view_.epoch());
      frame.mutable_view()->clear_leader();
    }
    frame.mutable_view()->set_level(
      std::max(frame.view().level(), view_.level()));
    set_view(frame.view());
    return;
  }
  for (auto& reply : *frame.mutable_replies()->mutable_replies())
    on_reply(reply);
  for (auto& batch : *frame.mutable_replies()->mutable_watches())
    on_batch(batch);
}

bool relay::can_dispatch() const {
  return uplink_ != nullptr;
}

revision relay::known_revision() const {
  return known_revision_;
}

void relay::dispatch(const std::vector<pending_request*>& due) {
  auto now = node_.now();
  for (auto* pending : due) {
    auto left = pending->deadline - now;
    auto is_too_late = pending->was_sent && left <= answer_margin;
    // Without a client id, this node could not retry the write safely.
    auto is_unstamped
      = pending->is_own_write && !pending->request.has_write_id();
    if (is_too_late || is_unstamped
        || (uplink_->is_congested() && !has_high_priority(pending->request))) {
      requests_.postpone(*pending);
      continue;
    }
    // Release 0.1.0 would pass a field that it does not know into the journal.
    auto is_uplink_old = !uplink_->max_level;
    if (auto needed
        = is_uplink_old ? level_needed_by(pending->request) : cluster_level{};
        needed > level()) {
      requests_.mark_sent(*pending);
      requests_.settle(pending->id(),
                       refusal(reject::upgrade_needed(level(), needed)));
      continue;
    }
    auto& sent = *draft(pending->weight).add_requests() = pending->request;
    // That release knows no upgrade either, but can say who is in the way.
    if (is_uplink_old && sent.has_upgrade())
      sent.mutable_members();
    sent.set_timeout_ms(static_cast<uint32_t>(std::max<uint64_t>(
      to_milliseconds(left - std::min(answer_margin, left / 2)), 1)));
    requests_.mark_sent(*pending);
  }
}

void relay::on_reply(pb::Reply& reply) {
  auto id = reply.id();
  auto* pending = requests_.find(id);
  if (pending != nullptr && pending->request.has_watch()
      && !reply.has_error()) {
    start_feed(*pending, reply);
  } else if (pending != nullptr && pending->request.has_upgrade()
             && !uplink_->max_level && !reply.has_error()) {
    requests_.settle(id, refusal(refuse_upgrade(reply)));
  } else if (pending != nullptr) {
    known_revision_ = std::max(known_revision_, revision{reply.revision()});
    requests_.settle(id, std::move(reply));
  } else if (reply.has_error() && by_upstream_.contains(id)) {
    pb::WatchBatch refused;
    refused.set_id(id);
    *refused.mutable_error() = reply.error();
    on_batch(refused);
  }
}

pb::Error relay::refuse_upgrade(const pb::Reply& members) const {
  auto behind = voters_below(members.members(), newest_level);
  if (uplink_->role == pb::VOTER)
    behind.insert(uplink_->name);
  if (!behind.empty() && level() < newest_level)
    return lack_of_support(behind, newest_level);
  return reject::invalid_argument(
    "endpoints",
    fmt::format("lead to {}, whose release is too old to pass this "
                "request on; ask a voter",
                uplink_->name));
}

void relay::start_feed(pending_request& pending, pb::Reply& reply) {
  watch_key key{pending.caller->id, pending.caller_id};
  cancel_watch(key);
  if (!is_open(pending.caller) || feeds_.size() >= max_watches) {
    draft().add_cancelled_watches(pending.id());
    reply
      = refusal(reject::with(errc::overloaded, "there are too many watches"));
  } else {
    auto& added = feeds_[key];
    added.caller = pending.caller;
    added.resume = pending.request.watch();
    if (!added.resume.initial())
      added.resume.set_from(reply.revision() + 1);
    added.upstream = pending.id();
    by_upstream_[added.upstream] = key;
  }
  requests_.answer(pending, std::move(reply));
}

void relay::on_batch(pb::WatchBatch& batch) {
  auto found = by_upstream_.find(batch.id());
  if (found == by_upstream_.end()) {
    draft().add_cancelled_watches(batch.id());
    return;
  }
  auto key = found->second;
  auto& target = feeds_.at(key);
  if (is_unreachable(batch.error())
      || code_of(batch.error()) == errc::overloaded) {
    detach(key, target);
    resume_at_ = node_.now() + resume_delay;
    return;
  }
  if (batch.partial()) {
    draft().add_acknowledged_watches(batch.id());
    target.partial.push_back(std::move(batch));
    return;
  }
  if (batch.has_error()) {
    target.partial.clear();
    by_upstream_.erase(std::exchange(target.upstream, 0));
  } else {
    // A watch that waits for a future revision only echoes its own start.
    if (batch.revision() >= target.resume.from())
      known_revision_ = std::max(known_revision_, revision{batch.revision()});
    target.resume.set_initial(false);
    target.resume.set_from(batch.revision() + 1);
    target.owes_acknowledgement = true;
  }
  for (auto& piece : std::exchange(target.partial, {}))
    target.whole.push_back(std::move(piece));
  target.whole.push_back(std::move(batch));
  pump(key, target);
}

void relay::pump(watch_key key, feed& target) {
  if (!target.is_unacknowledged && !target.whole.empty()) {
    auto batch = std::move(target.whole.front());
    target.whole.pop_front();
    auto is_final = batch.has_error();
    batch.set_id(key.id);
    out_.add(target.caller, std::move(batch));
    target.is_unacknowledged = true;
    if (is_final) {
      cancel_watch(key);
      return;
    }
  }
  if (target.whole.empty() && std::exchange(target.owes_acknowledgement, false))
    draft().add_acknowledged_watches(target.upstream);
}

void relay::detach(watch_key key, feed& target) {
  // One that has no upstream id is detached already, or has ended.
  if (target.upstream == 0)
    return;
  by_upstream_.erase(std::exchange(target.upstream, 0));
  target.partial.clear();
  target.owes_acknowledgement = false;
  detached_.insert(key);
}

void relay::acknowledge_watch(watch_key key) {
  if (auto found = feeds_.find(key); found != feeds_.end()) {
    found->second.is_unacknowledged = false;
    pump(key, found->second);
  }
}

void relay::cancel_watch(watch_key key) {
  auto removed = feeds_.extract(key);
  if (removed && by_upstream_.erase(removed.mapped().upstream) > 0)
    draft().add_cancelled_watches(removed.mapped().upstream);
  detached_.erase(key);
}

void relay::cancel_watches_of(link_id caller) {
  for (auto key : keys_of(feeds_, caller))
    cancel_watch(key);
}

void relay::end_watches(const pb::Error& reason) {
  while (!feeds_.empty()) {
    const auto& [key, target] = *feeds_.begin();
    out_.end_watch(target.caller, key.id, reason);
    cancel_watch(key);
  }
}

void relay::run_watches() {
  node_.stats->watches = feeds_.size();
  if (has_leader() && node_.now() >= resume_at_) {
    for (auto key : std::exchange(detached_, {})) {
      auto& target = feeds_.at(key);
      target.upstream = requests_.new_ticket();
      by_upstream_[target.upstream] = key;
      auto& request = *draft(target.resume.ByteSizeLong()).add_requests();
      request.set_id(target.upstream);
      *request.mutable_watch() = target.resume;
    }
  }
  send_draft();
}

instant relay::deadline() const {
  auto is_resuming = has_leader() && !detached_.empty();
  return std::min(service::deadline(), is_resuming ? resume_at_ : never);
}

pb::Requests& relay::draft(size_t bytes) {
  if (draft_bytes_ >= frame_target_bytes)
    send_draft();
  draft_bytes_ += bytes + 64;
  return *draft_.mutable_requests();
}

void relay::send_draft() {
  auto frame = std::exchange(draft_, {});
  draft_bytes_ = 0;
  if (uplink_ && frame.has_requests())
    uplink_->send(std::move(frame));
}

} // namespace althing::detail
