#include "althing/registry/relay.hpp"

#include "althing/detail/conversions.hpp"
#include "althing/membership/releases.hpp"
#include "althing/registry/state/field_writer.hpp"
#include "althing/requests/validation.hpp"

#include <fmt/core.h>

namespace althing::detail {

namespace {

/// The voter's deadline is this much earlier, so that its exact error arrives
/// before the doubt of a timeout here.
constexpr timespan answer_margin = 20ms;

constexpr timespan resume_delay = 100ms;
/// What a worker holds of unfinished revisions and listings: for one watch, and
/// for all.
constexpr size_t max_partial_batches = 16;
constexpr size_t max_held_bytes = 32 * limits::mib;
/// What it holds for callers that do not take it.
constexpr size_t max_queued_bytes = 64 * limits::mib;

} // namespace

relay::relay(const node_context& node)
  : service(node, std::nullopt), answers_(patience()) {
}

void relay::set_uplink(link_ptr uplink) {
  uplink_ = std::move(uplink);
  draft_.Clear();
  encoded_.clear();
  draft_bytes_ = 0;
  auto unknown = view_;
  unknown.clear_leader();
  unknown.clear_condition();
  uplink_condition_.Clear();
  answers_.start_afresh();
  set_view(unknown);
  requests_.resend_all();
  // Detaching may end a feed.
  for (auto at = feeds_.begin(); at != feeds_.end();) {
    auto& [key, target] = *at++;
    detach(key, target);
  }
  resume_at_ = node_.now();
}

void relay::receive_from_uplink(const link& from, pb::Frame& frame) {
  if (!uplink_ || from.id != uplink_->id)
    return;
  if (frame.has_view()) {
    on_view(*frame.mutable_view());
    return;
  }
  auto now = node_.now();
  for (auto& reply : *frame.mutable_replies()->mutable_replies())
    on_reply(reply, now);
  for (auto& batch : *frame.mutable_replies()->mutable_watches()) {
    auto ids = std::move(*batch.mutable_also_for());
    ids.Add(batch.id());
    batch.clear_also_for();
    auto cost = std::make_shared<charge>(held_bytes_, batch.ByteSizeLong());
    held_batch next{std::make_shared<pb::WatchBatch>(std::move(batch)), cost};
    for (auto id : ids)
      on_batch(id, next);
  }
}

void relay::on_view(pb::ClusterView& view) {
  // A voter that lags must not take this node back to an older leader.
  if (view.epoch() < view_.epoch()) {
    view.set_epoch(view_.epoch());
    view.clear_leader();
  }
  if (view.epoch() != view_.epoch() || view.has_leader() != has_leader())
    answers_.start_afresh();
  view.set_level(std::max(view.level(), view_.level()));
  uplink_condition_ = view.condition();
  view.clear_condition();
  if (view_.has_condition())
    *view.mutable_condition() = view_.condition();
  set_view(view);
  report_condition();
}

/// The transport looks for another uplink while there is trouble.
void relay::report_condition() {
  auto is_silent = answers_.is_silent(requests_, node_.now());
  std::string_view trouble;
  if (uplink_condition_.is_stopping()) {
    // Leaving would end those calls.
    if (!requests_.has_call_under_way() || is_silent)
      trouble = "is connected to a node that is stopping";
  } else if (!uplink_condition_.trouble().empty()) {
    trouble = "is connected to a node that lags";
  } else if (is_silent) {
    trouble = "is connected to a node that gives no answers";
  }
  if (trouble == view_.condition().trouble())
    return;
  auto view = view_;
  view.clear_condition();
  if (!trouble.empty())
    view.mutable_condition()->set_trouble(std::string{trouble});
  set_view(std::move(view));
}

void relay::on_cluster_replaced() {
  end_watches(reject::invalid_argument(
    "endpoints", "now lead to another cluster than before, where revisions "
                 "and sessions mean nothing; connect anew"));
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
    auto would_be_lost
      = uplink_condition_.is_stopping() && is_sent_once(pending->request);
    if (is_too_late || is_unstamped || would_be_lost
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
    auto& request = pending->request;
    auto whole_timeout = request.timeout_ms();
    request.set_timeout_ms(static_cast<uint32_t>(std::max<uint64_t>(
      to_milliseconds(left - std::min(answer_margin, left / 2)), 1)));
    if (encoded_.size() >= frame_target_bytes / 2)
      send_draft();
    if (is_uplink_old || !uplink_->process) {
      auto& sent = *draft(pending->weight).add_requests() = request;
      // That release knows no upgrade either, but can say who is in the way.
      if (is_uplink_old && sent.has_upgrade())
        sent.mutable_members();
    } else {
      append_field(encoded_, pb::Requests::kRequestsFieldNumber, request);
    }
    request.set_timeout_ms(whole_timeout);
    count_use(request);
    requests_.mark_sent(*pending);
    answers_.on_sent(*pending, now);
  }
}

void relay::count_use(const pb::Request& sent) {
  constexpr int64_t requests_a_second = 500;
  auto to = route_of(sent);
  // Moving would end a call under way. The others are meant for this very node.
  is_pinned_ = is_pinned_ || is_sent_once(sent) || sent.no_forward()
               || sent.stale() || to == request_route::entities;
  if ((to != request_route::journal && to != request_route::read)
      || ++uses_ < requests_a_second)
    return;
  auto now = node_.now();
  wants_leader_ = node_.role == pb::CLIENT && !is_pinned_ && has_leader()
                  && view_.leader().name() != uplink_->name
                  && now < counted_since_ + 1s;
  uses_ = 0;
  counted_since_ = now;
}

void relay::on_reply(pb::Reply& reply, instant now) {
  auto id = reply.id();
  auto* pending = requests_.find(id);
  if (pending != nullptr && !is_unreachable(reply.error()))
    answers_.on_answer(*pending, now);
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
    on_batch(id, {last_batch(reply.error()), nullptr});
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
  // The rights may have changed while the request waited.
  auto refused
    = guard_.check_watch(*pending.caller, pending.request.watch().key());
  if (!is_open(pending.caller) || feeds_.size() >= max_watches)
    refused = reject::with(errc::overloaded, "there are too many watches");
  if (refused) {
    draft().add_cancelled_watches(pending.id());
    reply = refusal(std::move(*refused));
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

/// A client holds all that its own watchers will get, and so outlasts the loss
/// of its node at any point.
bool relay::may_hold_more(const feed& target) const {
  return node_.role == pb::CLIENT
         || (!target.is_in_the_middle && *held_bytes_ <= max_held_bytes
             && target.partial.size() < max_partial_batches);
}

void relay::on_batch(ticket id, const held_batch& next) {
  auto found = by_upstream_.find(id);
  if (found == by_upstream_.end()) {
    draft().add_cancelled_watches(id);
    return;
  }
  auto key = found->second;
  auto& target = feeds_.at(key);
  const auto& batch = *next.batch;
  auto lacks_room = !batch.has_error() && out_.queued_bytes() > max_queued_bytes
                    && out_.is_busy(*target.caller);
  if (lacks_room)
    draft().add_cancelled_watches(id);
  if (lacks_room || is_unreachable(batch.error())
      || code_of(batch.error()) == errc::overloaded) {
    detach(key, target);
    resume_at_ = node_.now() + resume_delay;
    return;
  }
  if (batch.partial() && may_hold_more(target)) {
    draft().add_acknowledged_watches(id);
    target.partial.push_back(next);
    return;
  }
  target.is_in_the_middle = batch.partial();
  target.owes_acknowledgement = !batch.has_error();
  if (batch.has_error()) {
    target.partial.clear();
    by_upstream_.erase(std::exchange(target.upstream, 0));
  } else if (!batch.partial()) {
    // A watch that waits for a future revision only echoes its own start.
    if (batch.revision() >= target.resume.from())
      known_revision_ = std::max(known_revision_, revision{batch.revision()});
    target.resume.set_initial(false);
    target.resume.set_from(batch.revision() + 1);
  }
  for (auto& piece : std::exchange(target.partial, {}))
    target.ready.push_back(std::move(piece));
  target.ready.push_back(next);
  pump(key, target);
}

/// Nothing is fetched ahead, so a caller that does not read costs no memory.
void relay::pump(watch_key key, feed& target) {
  if (target.is_unacknowledged)
    return;
  if (!target.ready.empty()) {
    auto batch = std::move(target.ready.front().batch);
    target.ready.pop_front();
    out_.add(target.caller, key.id, batch);
    target.is_unacknowledged = true;
    if (batch->has_error())
      cancel_watch(key);
  } else if (std::exchange(target.owes_acknowledgement, false)) {
    draft().add_acknowledged_watches(target.upstream);
  } else if (std::exchange(target.must_resume, false)) {
    detached_.insert(key);
  }
}

void relay::detach(watch_key key, feed& target) {
  // One that has no upstream id is detached already, or has ended.
  if (target.upstream == 0)
    return;
  by_upstream_.erase(std::exchange(target.upstream, 0));
  target.partial.clear();
  target.owes_acknowledgement = false;
  target.must_resume = !target.is_in_the_middle;
  if (target.is_in_the_middle)
    target.ready
      = {{last_batch(reject::with(errc::no_leader,
                                  "the watch was interrupted in the middle of "
                                  "a large listing or revision")),
          nullptr}};
  pump(key, target);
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
  for (auto last = last_batch(reason); !feeds_.empty();) {
    const auto& [key, target] = *feeds_.begin();
    out_.add(target.caller, key.id, last);
    cancel_watch(key);
  }
}

void relay::end_forbidden_watches() {
  for (auto at = feeds_.begin(); at != feeds_.end();) {
    const auto& [key, target] = *at++;
    if (auto refused
        = guard_.check_watch(*target.caller, target.resume.key())) {
      out_.add(target.caller, key.id, last_batch(*refused));
      cancel_watch(key);
    }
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
  report_condition();
}

instant relay::deadline() const {
  auto is_resuming = has_leader() && !detached_.empty();
  return std::min({service::deadline(), is_resuming ? resume_at_ : never,
                   answers_.deadline()});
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
  if (encoded_.empty())
    return;
  pb::Frame requests;
  requests.mutable_encoded_requests()->set_bytes(std::exchange(encoded_, {}));
  uplink_->send(std::move(requests));
}

} // namespace althing::detail
