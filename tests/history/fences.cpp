#include "history/checks.hpp"

namespace althing::checks {

namespace {

using tenure_table = std::map<std::string, std::map<revision, tenure>>;

/// A tenure is over at the latest when one that excludes it begins.
void end_tenures(std::map<revision, tenure>& of_one_lock) {
  for (auto own = of_one_lock.begin(); own != of_one_lock.end(); ++own) {
    auto& earlier = own->second;
    auto rival = std::next(own);
    while (rival != of_one_lock.end() && earlier.is_shared
           && rival->second.is_shared)
      ++rival;
    if (rival == of_one_lock.end())
      continue;
    if (earlier.ended > rival->first)
      throw violation{"one holder", "{} had both the tokens {} and {}",
                      earlier.lock, earlier.token.value, rival->first.value};
    if (!earlier.ended)
      earlier.ended = rival->first;
  }
}

} // namespace

void check_fences(const history& run, const attribution& applied) {
  tenure_table tenures;
  for (const auto& each : run.tenures) {
    if (!tenures[each.lock].emplace(each.token, each).second)
      throw violation{"one holder", "{} gave out the token {} twice", each.lock,
                      each.token.value};
    if (each.ended && each.ended <= each.token)
      throw violation{"tokens rise", "the token {} of {} ended at revision {}",
                      each.token.value, each.lock, each.ended.value};
  }
  for (auto& [lock, each] : tenures)
    end_tenures(each);
  for (const auto& each : run.operations) {
    auto landed = applied.find(&each);
    if (!each.fence || landed == applied.end())
      continue;
    const auto& known = tenures[each.fence->lock];
    auto own = known.find(each.fence->token);
    if (own == known.end() || landed->second <= own->first
        || (own->second.ended && landed->second >= own->second.ended))
      throw violation{"fenced", "the token was not current at revision {}: {}",
                      landed->second.value, to_string(each)};
  }
}

} // namespace althing::checks
