#include "althing/cli/text_file.hpp"

#include "althing/cli/exit_status.hpp"
#include "althing/detail/names.hpp"
#include "althing/system/descriptor.hpp"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <cmath>
#include <codecvt>
#include <locale>
#include <sstream>

#include <toml++/toml.h>

namespace althing::detail::cli {

namespace {

/// Empty if it is not UTF-16 after all.
std::optional<std::string> from_utf16(std::string_view bytes,
                                      bool is_big_endian) {
  std::u16string units;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    auto first = static_cast<unsigned char>(bytes[at]);
    auto second = static_cast<unsigned char>(bytes[at + 1]);
    units += static_cast<char16_t>(is_big_endian ? first << 8 | second
                                                 : second << 8 | first);
  }
  const auto& converter
    = std::use_facet<std::codecvt<char16_t, char8_t, std::mbstate_t>>(
      std::locale::classic());
  std::u8string text(3 * units.size(), 0);
  std::mbstate_t state{};
  const char16_t* read = nullptr;
  char8_t* written = nullptr;
  if (bytes.size() % 2 != 0
      || converter.out(state, units.data(), units.data() + units.size(), read,
                       text.data(), text.data() + text.size(), written)
           != std::codecvt_base::ok)
    return std::nullopt;
  return std::string{text.data(), written};
}

json to_json(const toml::node& node) {
  if (const auto* table = node.as_table()) {
    auto object = json::object();
    for (const auto& [key, value] : *table)
      object[std::string{key.str()}] = to_json(value);
    return object;
  }
  if (const auto* array = node.as_array()) {
    auto items = json::array();
    for (const auto& item : *array)
      items.push_back(to_json(item));
    return items;
  }
  if (const auto* number = node.as_integer())
    return **number < 0 ? json(**number)
                        : json(static_cast<uint64_t>(**number));
  if (const auto* number = node.as_floating_point()) {
    // JSON would turn the others into null.
    if (!std::isfinite(**number))
      refuse(fmt::format("line {}", node.source().begin.line),
             "must have only finite numbers");
    return **number;
  }
  if (const auto* flag = node.as_boolean())
    return **flag;
  if (const auto* text = node.as_string())
    return **text;
  // JSON has no dates or times.
  std::ostringstream text;
  node.visit([&text](const auto& x) { text << x; });
  return text.str();
}

} // namespace

std::string read_input(const std::string& path, size_t limit) {
  std::unique_ptr<FILE, int (*)(FILE*)> opened{
    path == "-" ? nullptr : std::fopen(path.c_str(), "rb"), std::fclose};
  auto* file = path == "-" ? stdin : opened.get();
  std::string bytes(limit + 1, '\0');
  if (file != nullptr)
    bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file));
  if (file == nullptr || std::ferror(file) != 0)
    refuse_usage("cannot read " + (path == "-" ? "standard input" : path) + ": "
                 + errno_text());
  return bytes;
}

std::string as_plain_text(std::string bytes) {
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    bytes = from_utf16(bytes, bytes.front() == '\xFE').value_or(bytes);
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; bytes.starts_with(mark))
    bytes.erase(0, mark.size());
  auto text = absl::StrReplaceAll(bytes, {{"\r\n", "\n"}, {"\r", "\n"}});
  size_t number = 0;
  for (auto line : absl::StrSplit(text, '\n')) {
    ++number;
    if (!is_utf8({line.data(), line.size()}))
      refuse(fmt::format("line {}", number),
             "must be UTF-8; save the file in that encoding");
  }
  return text;
}

json parse_toml(const std::string& text) {
  try {
    // What nests deeper than JSON may could be stored, but not read back.
    return parse_json(to_line(to_json(toml::parse(text))));
  } catch (const toml::parse_error& failure) {
    refuse(fmt::format("line {}", failure.source().begin.line),
           fmt::format("must be valid TOML: {}", failure.description()));
  }
}

} // namespace althing::detail::cli
