#include "althing/cli/text_file.hpp"

#include "althing/cli/exit_status.hpp"
#include "althing/detail/names.hpp"
#include "althing/limits.hpp"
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

class input_file {
public:
  explicit input_file(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      opened_(path == "-" ? nullptr : std::fopen(path.c_str(), "rb"),
              std::fclose),
      file_(path == "-" ? stdin : opened_.get()) {
  }

  /// Less only at the end.
  std::string read(size_t count) {
    std::string bytes(count, '\0');
    if (file_ != nullptr)
      bytes.resize(std::fread(bytes.data(), 1, count, file_));
    if (file_ == nullptr || std::ferror(file_) != 0)
      refuse_usage("cannot read " + name_ + ": " + errno_text());
    return bytes;
  }

private:
  std::string name_;
  std::unique_ptr<FILE, int (*)(FILE*)> opened_;
  FILE* file_;
};

/// Just past the last line feed; 0 if there is none. In UTF-16, `feed` has two
/// bytes, and counts only at an even place.
size_t end_of_lines(std::string_view bytes, std::string_view feed) {
  auto at = bytes.rfind(feed);
  while (at != std::string_view::npos && at % feed.size() != 0)
    at = bytes.rfind(feed, at - 1);
  return at == std::string_view::npos ? 0 : at + feed.size();
}

} // namespace

std::string read_input(const std::string& path, size_t limit) {
  return input_file{path}.read(limit + 1);
}

void read_lines(const std::string& path,
                const std::function<void(uint64_t, std::string_view)>& take) {
  using namespace std::string_view_literals;
  constexpr size_t block_bytes = 4 * limits::mib;
  constexpr size_t max_line_bytes = 64 * limits::mib;
  input_file file{path};
  auto bytes = file.read(2);
  auto is_utf16 = bytes == "\xFF\xFE" || bytes == "\xFE\xFF";
  // Each block gets the mark that says its encoding.
  auto mark = is_utf16 ? std::exchange(bytes, {}) : "";
  auto feed = !is_utf16 ? "\n"sv : mark[0] == '\xFF' ? "\n\0"sv : "\0\n"sv;
  uint64_t number = 1;
  for (auto has_more = true; has_more;) {
    auto block = file.read(block_bytes);
    has_more = block.size() == block_bytes;
    bytes += block;
    auto whole = has_more ? end_of_lines(bytes, feed) : bytes.size();
    if (bytes.size() - whole > max_line_bytes)
      refuse(fmt::format("line {}", number), "must be at most 64 MiB");
    auto text = as_plain_text(mark + bytes.substr(0, whole), number);
    bytes.erase(0, whole);
    for (size_t at = 0; at < text.size();) {
      auto end = std::min(text.find('\n', at), text.size());
      take(number++, std::string_view{text}.substr(at, end - at));
      at = end + 1;
    }
  }
}

std::string as_plain_text(std::string bytes, uint64_t first_line) {
  if (bytes.starts_with("\xFF\xFE"))
    bytes = from_utf16<boost::endian::little_uint16_t>(bytes).value_or(bytes);
  else if (bytes.starts_with("\xFE\xFF"))
    bytes = from_utf16<boost::endian::big_uint16_t>(bytes).value_or(bytes);
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; bytes.starts_with(mark))
    bytes.erase(0, mark.size());
  auto text = absl::StrReplaceAll(bytes, {{"\r\n", "\n"}, {"\r", "\n"}});
  auto number = first_line - 1;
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
