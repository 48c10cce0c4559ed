#include "althing/entities/activation_cache.hpp"

namespace althing::detail {

namespace {

constexpr timespan idle_activation_lifetime = 5min;
constexpr size_t evictions_per_step = 4'096;

/// Of activations that must stay, as they are busy.
constexpr size_t skips_per_step = 64;

/// With its places in the tables.
constexpr size_t activation_overhead = sizeof(activation) + 128;

} // namespace

void activation_cache::add(activation& entity, instant now) {
  entity.used_at = now;
  entity.place = order_.insert(order_.end(), &entity);
}

// One that is not loaded weighs nothing, or it could hold up its own load.
void activation_cache::touch(activation& entity, instant now) {
  const auto& stored = entity.stored;
  weight_ -= entity.weight;
  entity.weight = !entity.is_loaded
                    ? 0
                    : activation_overhead + entity.id->size()
                        + (stored.state ? stored.state->size() : 0)
                        + stored.timer_weight + 64 * stored.timers.size();
  weight_ += entity.weight;
  entity.used_at = now;
  order_.splice(order_.end(), order_, entity.place);
}

void activation_cache::remove(activation& entity) {
  weight_ -= entity.weight;
  order_.erase(entity.place);
}

instant activation_cache::trim(instant now,
                               const std::function<bool(activation&)>& evict) {
  size_t skips = 0;
  for (size_t step = 0; !order_.empty(); ++step) {
    auto& oldest = *order_.front();
    if (weight_ <= limit_ && now < oldest.used_at + idle_activation_lifetime)
      return oldest.used_at + idle_activation_lifetime;
    if (step == evictions_per_step)
      return now;
    if (skips == std::min(skips_per_step, order_.size()))
      return now + 10ms;
    if (!evict(oldest)) {
      touch(oldest, now);
      ++skips;
    }
  }
  return never;
}

} // namespace althing::detail
