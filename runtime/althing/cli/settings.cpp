#include "althing/cli/settings.hpp"

#include "althing/cli/exit_status.hpp"
#include "althing/cli/text_file.hpp"
#include "althing/cli/values.hpp"
#include "althing/limits.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

namespace althing::detail::cli {

namespace {

/// A flag that has a variable and a key.
struct setting {
  enum class shape {
    /// A string in the file.
    text,
    /// A string, or a number of bytes.
    size,
    /// True or false.
    flag,
    /// An array of strings, for a flag that takes them with commas.
    list,
    /// A table of strings, for a flag that takes NAME=VALUE with commas.
    pairs,
    /// As `list` and `pairs`, for flags that are repeated instead.
    repeated,
    repeated_pairs,
  };

  /// Without the dashes.
  std::string flag;
  setting::shape form = shape::text;
};

using shape = setting::shape;

const std::vector<setting>& all_settings() {
  static const std::vector<setting> all{
    {"name"},
    {"listen"},
    {"http"},
    {"data-dir"},
    {"voters", shape::pairs},
    {"join", shape::list},
    {"role"},
    {"journal"},
    {"etcd", shape::list},
    {"etcd-prefix"},
    {"etcd-ca"},
    {"etcd-cert"},
    {"etcd-key"},
    {"etcd-user"},
    {"etcd-password"},
    {"etcd-compact", shape::flag},
    {"advertise"},
    {"advertise-http"},
    {"http-host", shape::repeated},
    {"label", shape::repeated_pairs},
    {"member-ttl"},
    {"election-timeout"},
    {"quota", shape::size},
    {"rebalance-on-join", shape::flag},
    {"tls-ca"},
    {"tls-cert"},
    {"tls-key"},
    {"insecure", shape::flag},
    {"log-format"},
    {"log-level"},
    {"endpoints", shape::list},
    {"timeout"},
  };
  return all;
}

bool is_repeated(const setting& of) {
  return of.form == shape::repeated || of.form == shape::repeated_pairs;
}

const char* variable(const std::string& name) {
  const auto* value = std::getenv(name.c_str());
  return value != nullptr && *value != '\0' ? value : nullptr;
}

std::vector<std::string> items_in(const std::string& key, const json& value,
                                  bool are_pairs) {
  if (!(value.is_array() || (are_pairs && value.is_object()))
      || !std::all_of(value.begin(), value.end(),
                      std::mem_fn(&json::is_string)))
    refuse(key, are_pairs ? "must be a table of strings"
                          : "must be an array of strings");
  std::vector<std::string> items;
  for (const auto& item : value.items())
    items.push_back((value.is_object() ? item.key() + "=" : "")
                    + item.value().get<std::string>());
  return items;
}

std::vector<std::string> texts_in(const setting& of, const std::string& key,
                                  const json& value) {
  if (of.form == shape::flag) {
    if (!value.is_boolean())
      refuse(key, "must be true or false");
    return {value.dump()};
  }
  if (value.is_string())
    return is_repeated(of) ? split_list(value.get<std::string>())
                           : std::vector{value.get<std::string>()};
  if (of.form == shape::size && value.is_number_unsigned())
    return {value.dump()};
  if (of.form == shape::text || of.form == shape::size)
    refuse(key,
           value.is_number()
             ? "must be a string, with its unit if it has one, such as \"5s\""
             : "must be a string");
  auto items = items_in(
    key, value, of.form == shape::pairs || of.form == shape::repeated_pairs);
  if (is_repeated(of) || items.empty())
    return items;
  return {fmt::format("{}", fmt::join(items, ","))};
}

const setting& setting_for(const std::string& key) {
  auto flag = absl::StrReplaceAll(key, {{"_", "-"}});
  for (const auto& each : all_settings())
    if (flag == each.flag || (is_repeated(each) && flag == each.flag + "s"))
      return each;
  refuse(key, "is not a known setting");
}

std::map<std::string, setting_value> read_file(const std::string& file) {
  std::map<std::string, setting_value> values;
  try {
    auto bytes = read_input(file, limits::mib);
    if (bytes.size() > limits::mib)
      refuse("the file", "must be at most 1 MiB");
    auto table = parse_toml(as_plain_text(std::move(bytes)));
    for (const auto& item : table.items()) {
      const auto& known = setting_for(item.key());
      if (!values
             .emplace(known.flag,
                      setting_value{file + ": " + item.key(),
                                    texts_in(known, item.key(), item.value())})
             .second)
        refuse(item.key(), "must be given only once");
    }
  } catch (const bad_input& refused) {
    refuse_usage(file + ": " + refused.error.message());
  }
  return values;
}

} // namespace

std::map<std::string, setting_value> read_settings(std::string file) {
  if (const auto* named = variable("ALTHING_CONFIG");
      named != nullptr && file.empty())
    file = named;
  auto values
    = file.empty() ? std::map<std::string, setting_value>{} : read_file(file);
  for (const auto& each : all_settings()) {
    auto name
      = "ALTHING_"
        + absl::AsciiStrToUpper(absl::StrReplaceAll(each.flag, {{"-", "_"}}));
    if (const auto* value = variable(name))
      values[each.flag]
        = {name, is_repeated(each) ? split_list(value)
                                   : std::vector<std::string>{value}};
  }
  return values;
}

} // namespace althing::detail::cli
