#include "althing/cli/tables.hpp"

#include "althing/detail/names.hpp"

#include <fmt/format.h>

namespace althing::detail::cli {

std::string cell(const http::json& value) {
  if (value.is_null())
    return "-";
  if (value.is_string() && is_printable(value.get_ref<const std::string&>()))
    return value.get<std::string>();
  return value.dump(-1, ' ', true, http::json::error_handler_t::replace);
}

std::string labels_cell(const http::json& labels) {
  std::vector<std::string> pairs;
  for (const auto& label : labels.items())
    pairs.push_back(cell(label.key()) + "=" + cell(label.value()));
  return fmt::format("{}", fmt::join(pairs, ","));
}

std::string aligned(const table& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      text += fmt::format("{:{}}", row[column], widths[column] + 2);
    text.resize(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

} // namespace althing::detail::cli
