#include "althing/mail/target_mirror.hpp"

#include "althing/detail/check.hpp"
#include "althing/detail/job_keys.hpp"
#include "althing/mail/key_hash.hpp"

namespace althing::detail {

target_mirror::target_mirror(caller& registry, const destination_name& name)
  : env_(registry.env()), is_job_(name.is_job),
    watch_(resuming_watch::start(
      registry,
      resuming_watch::listing_of(
        is_job_ ? job_key(name.text) : name_key(name.text), pb::Watch::TREE),
      resuming_watch::handlers{.changed
                               = [this](const auto& batch) { on_batch(batch); },
                               .relists = true})) {
}

const target_mirror::target* target_mirror::running_at(uint64_t place) const {
  auto found = targets_.find(place);
  auto is_running = found != targets_.end() && found->second.actor != 0
                    && found->second.job == job_ && has_place(place);
  return is_running ? &found->second : nullptr;
}

std::optional<uint64_t> target_mirror::place_for(uint64_t hash) const {
  if (places_)
    return *places_ == 0 ? std::nullopt
                         : std::optional{index_for(hash, *places_)};
  // The highest draw wins, so a place that comes or goes moves only its own
  // keys.
  std::optional<std::pair<uint64_t, uint64_t>> best;
  for (const auto& [place, each] : targets_)
    best = std::max(best, std::optional{std::pair{draw(hash, place), place}});
  return best ? std::optional{best->second} : std::nullopt;
}

void target_mirror::on_batch(const pb::WatchBatch& batch) {
  if (batch.synced()) {
    is_synced_ = true;
    targets_.clear();
  }
  for (const auto& event : batch.events()) {
    if (event.kind() == pb::Event::REMOVE)
      lost_at_ = env_.now();
    if (is_job_)
      on_job_event(event);
    else
      on_name_event(event);
  }
}

void target_mirror::on_job_event(const pb::Event& event) {
  if (!job_of_key(event.entry().key()).second) {
    pb::Job job;
    ALTHING_CHECK(job.ParseFromString(event.entry().value()));
    job_ = job.id();
    places_ = job.spec().stopped() ? 0 : job.spec().instances();
    if (job.spec().every_member() && !job.spec().stopped())
      places_.reset();
    return;
  }
  pb::Instance instance;
  ALTHING_CHECK(instance.ParseFromString(event.entry().value()));
  if (event.kind() == pb::Event::REMOVE)
    targets_.erase(instance.index());
  else
    targets_[instance.index()]
      = {instance.address(), instance.actor(), instance.job()};
}

void target_mirror::on_name_event(const pb::Event& event) {
  pb::Registration registration;
  ALTHING_CHECK(registration.ParseFromString(event.entry().value()));
  places_ = registration.group() ? std::nullopt : std::optional<uint64_t>{1};
  auto place = registration.group() ? registration.id() : 0;
  if (event.kind() == pb::Event::REMOVE)
    targets_.erase(place);
  else
    targets_[place] = {registration.address(), registration.actor()};
}

} // namespace althing::detail
