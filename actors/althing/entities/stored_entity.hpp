#pragma once

#include "althing/detail/entity_keys.hpp"
#include "althing/pb/entities.pb.h"

#include <map>

namespace althing::detail {

/// Of a timer's time and of its period, so that each fits a `timespan`.
constexpr uint64_t max_timer_us = INT64_MAX / 1'000;

struct stored_timer {
  /// A serialized `StoredTimer`.
  std::string value;
  uint64_t due_us = 0;
};

inline size_t weight_of_timer(std::string_view id, std::string_view name,
                              const stored_timer& timer) {
  return row_weight(id.size() + name.size() + 2, timer.value.size());
}

/// The rows of one entity. An entity with timers always has a state.
struct stored_entity {
  std::optional<std::string> state;
  std::map<std::string, stored_timer, std::less<>> timers;
  size_t timer_weight = 0;

  /// Adds the ranges that hold the rows.
  static void select(std::string_view id, pb::ShardRead& read);

  /// Takes the rows' values.
  static stored_entity from(std::string_view id, pb::ShardResult& loaded);
};

/// Adds the range of one row.
void select_row(std::string key, pb::ShardRead& read);

} // namespace althing::detail
