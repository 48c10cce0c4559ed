#include "althing/entities/call_records.hpp"

#include "althing/detail/check.hpp"

namespace althing::detail {

namespace {

constexpr size_t max_record_weight = 4 * limits::mib;
constexpr size_t erasures_per_step = 256;
constexpr size_t spare_rows = 16;

std::string key_of_record(uint64_t caller, uint64_t row) {
  return row_key(row_kind::call, ordered_pair(caller, row));
}

size_t weight_of_record(const std::string& value) {
  return row_weight(17, value.size());
}

} // namespace

void call_records::load(pb::Row& row, instant now) {
  if (kind_of_row(row.key()) == row_kind::horizon) {
    horizon_us_ = split_ordered_pair(row.value()).first;
    return;
  }
  auto [caller, number] = split_ordered_pair(row.key().substr(1));
  pb::CallRecord stored;
  ALTHING_CHECK(stored.ParseFromString(row.value()));
  auto& of = touch(caller, now);
  of.floor = std::max(of.floor, stored.floor());
  of.born_us = std::max(of.born_us, stored.born_us());
  keep(of, stored.sequence(),
       {std::move(*row.mutable_value()), stored.born_us(), number});
}

const std::string* call_records::find(const pb::CallId& id) const {
  auto caller = by_id_.find(id.caller());
  if (caller == by_id_.end())
    return nullptr;
  auto found = caller->second->by_sequence.find(id.sequence());
  return found == caller->second->by_sequence.end() ? nullptr
                                                    : &found->second.value;
}

bool call_records::is_acknowledged(const pb::CallId& id) const {
  auto caller = by_id_.find(id.caller());
  return caller != by_id_.end() && id.sequence() < caller->second->floor;
}

template <class Condition>
bool call_records::forget_while(Condition is_due) {
  auto before = horizon_us_;
  for (auto left = erasures_per_step; left > 0 && !empty() && is_due();
       --left) {
    auto& oldest = callers_.front();
    horizon_us_
      = std::max(horizon_us_, oldest.by_sequence.begin()->second.born_us);
    erase_first(oldest);
    if (oldest.by_sequence.empty()) {
      by_id_.erase(oldest.id);
      callers_.pop_front();
    }
  }
  if (horizon_us_ != before)
    gate_.put(row_key(row_kind::horizon), ordered_pair(horizon_us_, 0));
  return !empty() && is_due();
}

void call_records::add(const pb::CallId& id, pb::CallRecord& result,
                       instant now) {
  auto& of = touch(id.caller(), now);
  of.floor = std::max(of.floor, std::min(id.floor(), id.sequence()));
  of.born_us = std::max(of.born_us, id.born_us());
  result.set_floor(of.floor);
  result.set_born_us(of.born_us);
  result.set_sequence(id.sequence());
  auto value = result.SerializeAsString();
  size_t acknowledged = 0;
  for (auto at = of.by_sequence.begin();
       acknowledged < erasures_per_step && at != of.by_sequence.end()
       && at->first < of.floor;
       ++at)
    ++acknowledged;
  // Overwriting a row costs the store half as much as erasing one and adding
  // another. So a few are left for the calls that follow.
  auto row = acknowledged > 0 ? take_first(of) : id.sequence();
  for (; acknowledged > spare_rows + 1; --acknowledged)
    erase_first(of);
  gate_.put(key_of_record(of.id, row), value);
  keep(of, id.sequence(), {std::move(value), of.born_us, row});
  forget_while([this] { return weight_ > max_record_weight; });
}

bool call_records::expire(instant now) {
  return forget_while(
    [this, now] { return now >= callers_.front().used_at + lifetime; });
}

call_records::caller_records& call_records::touch(uint64_t caller,
                                                  instant now) {
  auto [at, is_new] = by_id_.try_emplace(caller);
  if (is_new)
    at->second = callers_.insert(callers_.end(), caller_records{caller});
  else
    callers_.splice(callers_.end(), callers_, at->second);
  at->second->used_at = now;
  return *at->second;
}

void call_records::keep(caller_records& of, uint64_t sequence, record result) {
  weight_ += weight_of_record(result.value);
  of.by_sequence.emplace_hint(of.by_sequence.end(), sequence,
                              std::move(result));
}

uint64_t call_records::take_first(caller_records& of) {
  auto first = of.by_sequence.begin();
  auto row = first->second.row;
  weight_ -= weight_of_record(first->second.value);
  of.by_sequence.erase(first);
  return row;
}

void call_records::erase_first(caller_records& of) {
  gate_.erase(key_of_record(of.id, take_first(of)));
}

} // namespace althing::detail
