#include "althing/entities/stored_entity.hpp"

namespace althing::detail {

void select_row(std::string key, pb::ShardRead& read) {
  auto& range = *read.add_ranges();
  range.set_to(key + '\0');
  range.set_from(std::move(key));
}

void stored_entity::select(std::string_view id, pb::ShardRead& read) {
  select_row(row_key(row_kind::state, id), read);
  auto& range = *read.add_ranges();
  range.set_from(row_key(row_kind::timer, id, {}));
  // No name has this byte.
  range.set_to(range.from() + '\xFF');
}

stored_entity stored_entity::from(std::string_view id,
                                  pb::ShardResult& loaded) {
  stored_entity result;
  for (auto& row : *loaded.mutable_rows()) {
    if (kind_of_row(row.key()) == row_kind::state) {
      result.state = std::move(*row.mutable_value());
      continue;
    }
    auto name = row.key().substr(id.size() + 2);
    stored_timer timer{std::move(*row.mutable_value()), row.due_us()};
    result.timer_weight += weight_of_timer(id, name, timer);
    result.timers.emplace_hint(result.timers.end(), std::move(name),
                               std::move(timer));
  }
  return result;
}

} // namespace althing::detail
