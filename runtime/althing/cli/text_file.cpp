#include "althing/cli/text_file.hpp"

#include "althing/cli/exit_status.hpp"
#include "althing/detail/names.hpp"
#include "althing/system/descriptor.hpp"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <boost/endian/arithmetic.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <fmt/format.h>

#include <cmath>
#include <sstream>

#include <toml++/toml.h>

namespace althing::detail::cli {

namespace {

/// Empty if it is not UTF-16 after all. `Unit` has the file's byte order.
template <class Unit>
std::optional<std::string> from_utf16(std::string_view bytes) {
  namespace conv = boost::locale::conv;
  if (bytes.size() % sizeof(Unit) != 0)
    return std::nullopt;
  const auto* units = reinterpret_cast<const Unit*>(bytes.data());
  try {
    return conv::utf_to_utf<char>(units, units + bytes.size() / sizeof(Unit),
                                  conv::stop);
  } catch (const conv::conversion_error&) {
    return std::nullopt;
  }
}

/// `toml::json_formatter` would turn `inf` and `nan` into strings, where this
/// refuses them by their line.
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
  if (bytes.starts_with("\xFF\xFE"))
    bytes = from_utf16<boost::endian::little_uint16_t>(bytes).value_or(bytes);
  else if (bytes.starts_with("\xFE\xFF"))
    bytes = from_utf16<boost::endian::big_uint16_t>(bytes).value_or(bytes);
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
