#include "althing/registry/state/stored_reply.hpp"

namespace althing::detail {

uint32_t formula_weight(const pb::Reply& reply) {
  constexpr size_t item = 64;
  auto weight_of_claim = [](const pb::Claim& claim) {
    return item + claim.lock().size() + claim.holder().size()
           + 8 * static_cast<size_t>(claim.attempts_size());
  };
  size_t weight
    = 8 + reply.key().size() + reply.session().secret().size()
      + item * static_cast<size_t>(reply.jobs_size() + reply.loads_size());
  weight += 8 * static_cast<size_t>(reply.store().shards_size());
  if (reply.has_claim())
    weight += weight_of_claim(reply.claim());
  for (const auto& outcome : reply.outcomes())
    weight += 16 + outcome.key().size() + outcome.found().key().size()
              + outcome.found().value().size();
  for (const auto& name : reply.names())
    for (const auto& actor : name.actors())
      weight += item + actor.name().size() + actor.address().size();
  if (reply.has_error()) {
    // The sentence usually repeats the key or the lock.
    const auto& error = reply.error();
    weight += item + 2 * (error.key().size() + error.lock().size());
    for (const auto& holder : error.holders())
      weight += weight_of_claim(holder);
  }
  return static_cast<uint32_t>(weight);
}

} // namespace althing::detail
