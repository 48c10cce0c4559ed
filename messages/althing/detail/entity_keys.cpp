#include "althing/detail/entity_keys.hpp"

#include "althing/limits.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace althing::detail {

namespace {

constexpr char name_separator = '\xFF';

} // namespace

std::string entity_type_key(std::string_view type) {
  return fmt::format("{}/{}", entities_key, type);
}

std::string entity_host_key(std::string_view type, session_id member) {
  return fmt::format("{}/{}/hosts/{}", entities_key, type, member.value);
}

std::string shard_lock(std::string_view type, uint32_t shard) {
  return fmt::format("{}/{}/shards/{}", entities_key.substr(1), type, shard);
}

entity_key_parts split_entity_key(std::string_view key) {
  key.remove_prefix(std::min(key.size(), entities_key.size() + 1));
  auto type = key.substr(0, key.find('/'));
  return {type, key.substr(std::min(key.size(), type.size() + 1))};
}

std::string row_key(row_kind kind, std::string_view rest) {
  std::string key(1 + rest.size(), static_cast<char>(kind));
  rest.copy(key.data() + 1, rest.size());
  return key;
}

std::string row_key(row_kind kind, std::string_view id, std::string_view name) {
  return std::move(row_key(kind, id).append(1, name_separator).append(name));
}

std::string_view entity_of_row(std::string_view key) {
  key.remove_prefix(1);
  return key.substr(0, key.find(name_separator));
}

std::string past_prefix(std::string prefix) {
  while (prefix.back() == '\xFF')
    prefix.pop_back();
  prefix.back()
    = static_cast<char>(static_cast<unsigned char>(prefix.back()) + 1);
  return prefix;
}

std::string ordered_pair(uint64_t first, uint64_t second) {
  std::string bytes(16, '\0');
  for (size_t at = 0; at < 8; ++at) {
    bytes[at] = static_cast<char>(first >> (56 - 8 * at));
    bytes[at + 8] = static_cast<char>(second >> (56 - 8 * at));
  }
  return bytes;
}

std::pair<uint64_t, uint64_t> split_ordered_pair(std::string_view bytes) {
  std::pair<uint64_t, uint64_t> numbers;
  for (size_t at = 0; at < std::min<size_t>(bytes.size(), 16); ++at) {
    auto& number = at < 8 ? numbers.first : numbers.second;
    number = number << 8 | static_cast<unsigned char>(bytes[at]);
  }
  return numbers;
}

std::string message_name(uint32_t shard, std::string_view id) {
  auto [token, number] = split_ordered_pair(id);
  return fmt::format("{}-{}-{}", shard, token, number);
}

std::optional<message_place> parse_message_name(std::string_view name) {
  auto first = name.find('-');
  auto last = name.rfind('-');
  if (first == last)
    return std::nullopt;
  auto shard = parse_number(name.substr(0, first));
  auto token = parse_number(name.substr(first + 1, last - first - 1));
  auto number = parse_number(name.substr(last + 1));
  if (!shard || !token || !number || *shard >= limits::shards)
    return std::nullopt;
  return message_place{static_cast<uint32_t>(*shard),
                       ordered_pair(*token, *number)};
}

} // namespace althing::detail
