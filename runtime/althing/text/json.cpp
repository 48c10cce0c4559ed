#include "althing/text/json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace althing::detail {

namespace {

constexpr int max_json_depth = 64;

/// Parsing takes time that grows with the square of their number.
constexpr size_t max_json_values = 10'000;

} // namespace

void refuse(std::string_view field, std::string_view rule) {
  throw bad_input{reject::invalid_argument(field, rule)};
}

json parse_json(std::string_view text, std::string_view field) {
  using event = json::parse_event_t;
  // The parser would keep the last of two equal names, and drop the first.
  std::vector<std::set<std::string>> names;
  size_t values = 0;
  auto check = [&names, &values](int depth, event next, const json& content) {
    if ((next == event::value || next == event::object_end
         || next == event::array_end)
        && ++values > max_json_values)
      throw bad_input{reject::too_large("JSON", max_json_values, "values")};
    if (depth >= max_json_depth
        && (next == event::object_start || next == event::array_start))
      throw bad_input{reject::too_large("JSON", max_json_depth, "levels deep")};
    if (next == event::object_start)
      names.emplace_back();
    else if (next == event::object_end)
      names.pop_back();
    else if (next == event::key
             && !names.back().insert(content.get<std::string>()).second)
      refuse(content.get<std::string>(), "must be given only once");
    return true;
  };
  try {
    return json::parse(text, check);
  } catch (const json::parse_error& failure) {
    auto before = text.substr(0, failure.byte - 1);
    refuse(field,
           fmt::format("must be valid JSON, and is not from line {} on",
                       1 + std::count(before.begin(), before.end(), '\n')));
  } catch (const json::exception&) {
    refuse(field, "must be valid JSON, with numbers that are in range");
  }
}

std::string to_line(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

} // namespace althing::detail
