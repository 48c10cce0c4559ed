#include "althing/coordination/lock_claim.hpp"

#include "althing/detail/names.hpp"
#include "althing/detail/rejections.hpp"

namespace althing::detail {

namespace {

pb::Request withdrawal_of(const pb::Request& acquire) {
  pb::Request request;
  request.set_session(acquire.session());
  request.set_timeout_ms(acquire.timeout_ms());
  request.mutable_withdraw()->set_lock(acquire.acquire().lock());
  request.mutable_withdraw()->set_attempt(acquire.acquire().attempt());
  return request;
}

void undo(caller& registry, const pb::Request& acquire) {
  // Its caller means to come back for the result.
  if (!acquire.has_idempotency())
    retry_forever(registry, withdrawal_of(acquire), [](pb::Reply&) {});
}

bool may_have_claimed(const pb::Reply& reply) {
  return !reply.has_error() || code_of(reply.error()) == errc::outcome_unknown;
}

} // namespace

lock_claim::~lock_claim() {
  if (phase_ != phase::acquiring && phase_ != phase::over)
    undo(registry_, request_);
}

void lock_claim::begin() {
  started_at_ = registry_.env().now();
  request_.mutable_acquire()->set_attempt(registry_.env().random());
  request_.mutable_acquire()->set_tied(on_.lost != nullptr);
  // Undoing waits for the answer, or it could overtake the acquire.
  registry_.call(request_, [weak = weak_from_this(), &registry = registry_,
                            request = request_](pb::Reply& reply) {
    auto self = weak.lock();
    if (self && self->phase_ == phase::acquiring)
      self->on_acquired(reply);
    else if (may_have_claimed(reply))
      undo(registry, request);
  });
}

void lock_claim::on_acquired(pb::Reply& reply) {
  claim_ = reply.claim();
  // A result that an Idempotency-Key brought back names the first attempt.
  if (!claim_.attempts().empty())
    request_.mutable_acquire()->set_attempt(claim_.attempts(0));
  if (reply.has_error() || claim_.token() != 0) {
    decide(reply);
    return;
  }
  phase_ = phase::waiting;
  auto wait_ms = request_.acquire().wait_ms();
  if (wait_ms <= static_cast<uint64_t>(limits::max_wait.count()))
    after(started_at_ + std::chrono::milliseconds{wait_ms}
            - registry_.env().now(),
          &lock_claim::settle);
  follow();
  if (is_cancelled_)
    settle();
}

void lock_claim::stop_waiting() {
  is_cancelled_ = true;
  settle();
}

void lock_claim::follow() {
  watch_ = resuming_watch::start(
    registry_,
    resuming_watch::listing_of(
      claim_key(claim_.lock(), revision{claim_.since()}), pb::Watch::KEY),
    resuming_watch::handlers{.changed = bind(&lock_claim::on_batch),
                             .ended = bind(&lock_claim::on_watch_ended),
                             .relists = true});
}

void lock_claim::on_batch(pb::WatchBatch& batch) {
  if (batch.events().empty() && !batch.synced())
    return;
  pb::Reply reply;
  auto& latest = *reply.mutable_claim();
  if (!batch.events().empty()
      && batch.events().rbegin()->kind() != pb::Event::REMOVE)
    latest.ParseFromString(batch.events().rbegin()->entry().value());
  is_gone_ = std::find(latest.attempts().begin(), latest.attempts().end(),
                       request_.acquire().attempt())
             == latest.attempts().end();
  if (is_gone_ && phase_ == phase::held)
    report_loss();
  else if (is_gone_)
    settle();
  else if (latest.token() != 0 && phase_ == phase::waiting)
    decide(reply);
}

void lock_claim::on_watch_ended(const pb::Error&) {
  // A holder that cannot be told of an eviction any more must not go on.
  if (phase_ == phase::held)
    report_loss();
  else
    settle();
}

void lock_claim::settle() {
  if (phase_ != phase::waiting)
    return;
  phase_ = phase::settling;
  auto request = withdrawal_of(request_);
  request.mutable_withdraw()->set_keep_grant(true);
  registry_.call(std::move(request), bind(&lock_claim::on_settled));
}

void lock_claim::on_settled(pb::Reply& reply) {
  if (phase_ != phase::settling)
    return;
  // The claim was queued, so only the journal may say that it came to nothing.
  if (reply.has_error() && !reply.replicated())
    *reply.mutable_error() = reject::with(errc::outcome_unknown);
  decide(reply);
}

void lock_claim::decide(pb::Reply& reply) {
  if (code_of(reply.error()) == errc::outcome_unknown)
    undo(registry_, request_);
  if (!reply.has_error())
    claim_ = reply.claim();
  phase_ = !reply.has_error() && on_.lost ? phase::held : phase::over;
  if (phase_ == phase::over)
    watch_.reset();
  else if (!watch_)
    follow();
  on_.decided(reply);
  if (is_gone_ && phase_ == phase::held)
    report_loss();
}

void lock_claim::report_loss() {
  disown();
  on_.lost();
}

void lock_claim::release(caller::reply_handler released) {
  auto has_claim = phase_ != phase::acquiring && phase_ != phase::over;
  disown();
  if (has_claim) {
    retry_forever(registry_, withdrawal_of(request_), std::move(released));
    return;
  }
  pb::Reply reply;
  *reply.mutable_error() = reject::not_lock_owner(
    trim_slashes(request_.acquire().lock()), session_of(request_.session()));
  released(reply);
}

void lock_claim::disown() {
  phase_ = phase::over;
  watch_.reset();
}

} // namespace althing::detail
