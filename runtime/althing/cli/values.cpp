#include "althing/cli/values.hpp"

#include "althing/cli/exit_status.hpp"
#include "althing/detail/names.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <charconv>

namespace althing::detail::cli {

namespace {

using unit_table = std::map<std::string_view, double>;

[[noreturn]] void refuse_value(const std::string& flag, std::string_view rule,
                               const std::string& text) {
  refuse_usage(fmt::format("{} {} (given: '{}')", flag, rule, text));
}

std::optional<uint64_t> parse_amount(const std::string& text,
                                     const unit_table& units) {
  constexpr double largest = 1e18;
  double number = 0;
  const auto* end = text.data() + text.size();
  auto [stop, failure]
    = std::from_chars(text.data(), end, number, std::chars_format::fixed);
  auto unit = units.find(std::string_view{stop, end});
  if (failure != std::errc{} || unit == units.end())
    return std::nullopt;
  number *= unit->second;
  if (number >= 1 && number <= largest)
    return static_cast<uint64_t>(number);
  return std::nullopt;
}

} // namespace

timespan parse_duration(const std::string& flag, const std::string& text) {
  auto nanoseconds = parse_amount(
    text, {{"ms", 1e6}, {"s", 1e9}, {"m", 6e10}, {"h", 36e11}, {"d", 864e11}});
  if (!nanoseconds)
    refuse_value(
      flag, "must be a duration above 0 with a unit: ms, s, m, h or d", text);
  return timespan{static_cast<int64_t>(*nanoseconds)};
}

uint64_t parse_size(const std::string& flag, const std::string& text) {
  auto bytes = parse_amount(text, {{"", 1},
                                   {"KiB", limits::kib},
                                   {"MiB", limits::mib},
                                   {"GiB", limits::gib}});
  if (!bytes)
    refuse_value(flag, "must be a size above 0, in bytes, KiB, MiB or GiB",
                 text);
  return *bytes;
}

uint64_t parse_count(const std::string& flag, const std::string& text) {
  auto number = parse_number(text);
  if (!number)
    refuse_value(flag, "must be a whole number, 0 or more", text);
  return *number;
}

std::vector<std::string> split_list(const std::string& text) {
  std::vector<std::string> items = absl::StrSplit(text, ',');
  for (auto& item : items)
    absl::StripAsciiWhitespace(&item);
  return items;
}

std::map<std::string, std::string>
parse_pairs(const std::string& flag, const std::vector<std::string>& items) {
  std::map<std::string, std::string> pairs;
  for (const auto& item : items) {
    auto equals = item.find('=');
    if (equals == std::string::npos)
      refuse_value(flag, "must have the form NAME=VALUE", item);
    if (!pairs.emplace(item.substr(0, equals), item.substr(equals + 1)).second)
      refuse_value(flag, "must not repeat a name", item);
  }
  return pairs;
}

} // namespace althing::detail::cli
