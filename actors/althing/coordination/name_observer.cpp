#include "althing/coordination/name_observer.hpp"

#include "althing/detail/job_keys.hpp"
#include "althing/requests/job_checks.hpp"
#include "althing/requests/refusal.hpp"

namespace althing::detail {

void name_observer::begin() {
  auto& name = *request_.mutable_lookup()->mutable_key();
  if (auto refused = check_actor_name(name)) {
    auto reply = refusal(*refused);
    on_.started(reply);
    return;
  }
  auto watch
    = resuming_watch::listing_of(name_key(name), pb::Watch::DESCENDANTS);
  watch.set_timeout_ms(request_.timeout_ms());
  watch.set_no_forward(request_.no_forward());
  watch_ = resuming_watch::start(
    registry_, std::move(watch),
    resuming_watch::handlers{.started = on_.started,
                             .changed = bind(&name_observer::on_batch),
                             .ended = on_.ended,
                             .relists = true,
                             .is_paced = true});
}

void name_observer::acknowledge() {
  if (watch_)
    watch_->acknowledge();
}

void name_observer::on_batch(pb::WatchBatch& batch) {
  if (batch.synced())
    actors_.clear();
  for (const auto& event : batch.events()) {
    if (event.kind() == pb::Event::REMOVE)
      actors_.erase(event.entry().key());
    else
      actors_[event.entry().key()].ParseFromString(event.entry().value());
  }
  pb::Name state;
  state.set_name(request_.lookup().key());
  for (const auto& [key, each] : actors_)
    *state.add_actors() = each;
  on_.changed({std::move(state)});
}

} // namespace althing::detail
