#include "althing/http/parameters.hpp"

#include "althing/detail/names.hpp"

#include <algorithm>
#include <charconv>

namespace althing::detail::http {

namespace {

constexpr int max_json_depth = 64;

[[noreturn]] void refuse(std::string_view field, std::string_view rule) {
  throw bad_request{reject::invalid_argument(field, rule)};
}

std::string decode_query_part(std::string_view text) {
  std::string spaced{text};
  std::replace(spaced.begin(), spaced.end(), '+', ' ');
  return percent_decode(spaced, "query");
}

} // namespace

std::string percent_decode(std::string_view text, std::string_view field) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      decoded += text[at];
      continue;
    }
    auto digits = text.substr(at + 1, 2);
    const auto* end = digits.data() + digits.size();
    unsigned char byte = 0;
    if (digits.size() != 2
        || std::from_chars(digits.data(), end, byte, 16).ptr != end)
      refuse(field, "must have two hexadecimal digits after each '%'");
    decoded += static_cast<char>(byte);
    at += 2;
  }
  return decoded;
}

json parse_json(std::string_view text) {
  auto limit_depth = [](int depth, json::parse_event_t event, const json&) {
    if (depth >= max_json_depth
        && (event == json::parse_event_t::object_start
            || event == json::parse_event_t::array_start))
      throw bad_request{
        reject::too_large("JSON", max_json_depth, "levels deep")};
    return true;
  };
  auto parsed = json::parse(text, limit_depth, false);
  if (parsed.is_discarded())
    refuse("body", "must be valid JSON");
  return parsed;
}

parameters::parameters(std::string_view query) {
  while (!query.empty()) {
    auto pair = query.substr(0, query.find('&'));
    query.remove_prefix(std::min(pair.size() + 1, query.size()));
    auto name = pair.substr(0, pair.find('='));
    auto content = pair.substr(std::min(name.size() + 1, pair.size()));
    if (!pair.empty())
      values_.emplace(decode_query_part(name),
                      value{json(decode_query_part(content)), true});
  }
}

void parameters::add_fields_of(std::string_view body) {
  if (body.find_first_not_of(" \t\r\n") == std::string_view::npos)
    return;
  auto fields = parse_json(body);
  if (!fields.is_object())
    refuse("body", "must be a JSON object");
  for (const auto& field : fields.items())
    values_.emplace(field.key(), value{std::move(field.value()), false});
}

std::optional<parameters::value> parameters::take(const std::string& name) {
  if (values_.count(name) > 1)
    refuse(name, "must be given only once");
  auto taken = values_.extract(name);
  if (!taken || taken.mapped().content.is_null())
    return std::nullopt;
  return std::move(taken.mapped());
}

std::optional<std::string> parameters::text(const std::string& name) {
  auto given = take(name);
  if (!given)
    return std::nullopt;
  if (!given->content.is_string())
    refuse(name, "must be a string");
  return given->content.get<std::string>();
}

std::optional<uint64_t> parameters::number(const std::string& name) {
  auto given = take(name);
  if (!given)
    return std::nullopt;
  if (given->content.is_number_unsigned())
    return given->content.get<uint64_t>();
  if (given->is_from_query)
    if (auto parsed = parse_number(given->content.get<std::string>()))
      return parsed;
  refuse(name, "must be a whole number, 0 or more");
}

std::optional<bool> parameters::flag(const std::string& name) {
  auto given = take(name);
  if (!given)
    return std::nullopt;
  const auto& content = given->content;
  if (content.is_boolean())
    return content.get<bool>();
  if (given->is_from_query && (content == "true" || content == "false"))
    return content == "true";
  refuse(name, "must be true or false");
}

std::vector<std::string> parameters::texts(const std::string& name) {
  std::vector<std::string> all;
  while (auto taken = values_.extract(name)) {
    if (!taken.mapped().content.is_string())
      refuse(name, "must be a string");
    all.push_back(taken.mapped().content.get<std::string>());
  }
  return all;
}

void parameters::refuse_the_rest() const {
  if (!values_.empty())
    refuse(values_.begin()->first, "is not a parameter of this route");
}

} // namespace althing::detail::http
