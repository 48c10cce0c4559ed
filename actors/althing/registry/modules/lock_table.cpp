#include "althing/registry/modules/lock_table.hpp"

#include "althing/detail/check.hpp"
#include "althing/detail/names.hpp"

namespace althing::detail {

namespace {

std::optional<pb::Claim> claim_in(const record& stored) {
  if (!is_below(stored.key(), locks_key))
    return std::nullopt;
  return stored.parse<pb::Claim>();
}

} // namespace

const pb::Claim& lock_table::lock::at(revision since) const {
  auto held = holders.find(since);
  return held != holders.end() ? held->second : waiters.at(since);
}

const pb::Claim* lock_table::lock::find(session_id session,
                                        const std::string& holder) const {
  auto found = by_holder.find({session, holder});
  return found == by_holder.end() ? nullptr : &at(found->second);
}

std::vector<const pb::Claim*>
lock_table::lock::claims_of(session_id session) const {
  std::vector<const pb::Claim*> claims;
  for (auto next = by_holder.lower_bound({session, {}});
       next != by_holder.end() && next->first.first == session; ++next)
    claims.push_back(&at(next->second));
  return claims;
}

void lock_table::lock::copy_to(const std::string& name, pb::Lock& to) const {
  to.set_name(name);
  for (const auto* claims : {&holders, &waiters})
    for (const auto& [since, claim] : *claims)
      *to.add_claims() = claim;
}

const lock_table::lock* lock_table::find(const std::string& name) const {
  auto found = locks_.find(name);
  return found == locks_.end() ? nullptr : &found->second;
}

void lock_table::notice(const record& added) {
  auto claim = claim_in(added);
  if (!claim)
    return;
  auto& on = locks_[claim->lock()];
  auto since = revision{claim->since()};
  ALTHING_CHECK(added.key() == claim_key(claim->lock(), since)
                && added.owner.value == claim->session()
                && on.find(added.owner, claim->holder()) == nullptr);
  on.weight += added.weight();
  on.by_holder[{added.owner, claim->holder()}] = since;
  if (claim->token() != 0)
    on.tokens.insert(revision{claim->token()});
  if (claim->deadline_us() != 0)
    deadlines_.emplace(claim->deadline_us(), added.key());
  auto& side = claim->token() != 0 ? on.holders : on.waiters;
  side[since] = std::move(*claim);
}

void lock_table::forget(const record& removed) {
  auto claim = claim_in(removed);
  if (!claim)
    return;
  auto& on = locks_.at(claim->lock());
  on.weight -= removed.weight();
  on.by_holder.erase({removed.owner, claim->holder()});
  on.tokens.erase(revision{claim->token()});
  deadlines_.erase({claim->deadline_us(), std::string{removed.key()}});
  (claim->token() != 0 ? on.holders : on.waiters)
    .erase(revision{claim->since()});
  if (on.by_holder.empty())
    locks_.erase(claim->lock());
  else
    vacated_.insert(claim->lock());
}

const std::string* lock_table::first_overdue(uint64_t now_us) const {
  if (deadlines_.empty() || deadlines_.begin()->first >= now_us)
    return nullptr;
  return &deadlines_.begin()->second;
}

} // namespace althing::detail
