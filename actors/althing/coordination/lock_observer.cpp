#include "althing/coordination/lock_observer.hpp"

#include "althing/detail/names.hpp"
#include "althing/requests/key_checks.hpp"
#include "althing/requests/refusal.hpp"

namespace althing::detail {

namespace {

/// Past this many claims in one batch's states, only the last state follows.
constexpr size_t max_claims_per_batch = 1'000;

} // namespace

void lock_observer::begin() {
  auto& name = *request_.mutable_lock()->mutable_key();
  if (auto refused = check_lock("lock", name)) {
    auto reply = refusal(*refused);
    on_.started(reply);
    return;
  }
  auto watch
    = resuming_watch::listing_of(lock_key(name), pb::Watch::DESCENDANTS);
  watch.set_timeout_ms(request_.timeout_ms());
  watch.set_no_forward(request_.no_forward());
  watch_ = resuming_watch::start(
    registry_, std::move(watch),
    resuming_watch::handlers{.started = on_.started,
                             .changed = bind(&lock_observer::on_batch),
                             .ended = on_.ended,
                             .relists = true,
                             .is_paced = true,
                             .outlasts_outages = on_.outlasts_outages});
}

void lock_observer::acknowledge() {
  if (watch_)
    watch_->acknowledge();
}

void lock_observer::on_batch(pb::WatchBatch& batch) {
  if (batch.synced())
    claims_.clear();
  std::vector<pb::Lock> states;
  size_t reported = 0;
  for (const auto& event : batch.events()) {
    const auto& key = event.entry().key();
    if (event.kind() == pb::Event::REMOVE)
      claims_.erase(key);
    else
      claims_[key].ParseFromString(event.entry().value());
    auto is_final = &event == &*batch.events().rbegin();
    if (event.last() && (is_final || reported < max_claims_per_batch)) {
      add_state_to(states);
      reported += claims_.size();
    }
  }
  if (batch.synced())
    add_state_to(states);
  if (states.empty())
    acknowledge();
  else
    on_.changed(std::move(states));
}

void lock_observer::add_state_to(std::vector<pb::Lock>& states) const {
  // The same entry that vacated the lock grants it to the first waiter.
  if (!claims_.empty() && claims_.begin()->second.token() == 0)
    return;
  auto& state = states.emplace_back();
  state.set_name(request_.lock().key());
  for (const auto& [key, claim] : claims_)
    *state.add_claims() = claim;
}

} // namespace althing::detail
