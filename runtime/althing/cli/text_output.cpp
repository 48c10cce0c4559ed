#include "althing/cli/text_output.hpp"

#include <fmt/format.h>

namespace althing::detail::cli {

namespace {

using http::json;

using table = std::vector<std::vector<std::string>>;

std::string cell(const json& value) {
  if (value.is_null())
    return "-";
  return value.is_string() ? value.get<std::string>() : value.dump();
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

/// Quoted and escaped, so that no value can steer the terminal.
std::string quoted_value(const json& entry) {
  if (entry.contains("value"))
    return entry["value"].dump(-1, ' ', true);
  return "base64:" + cell(entry["value_base64"]);
}

std::string leader_text(const json& leader) {
  if (leader.is_null())
    return "none";
  return fmt::format("{} at {}", cell(leader["name"]), cell(leader["address"]));
}

std::string status_text(const json& status) {
  return aligned({{"name", cell(status["name"])},
                  {"role", cell(status["role"])},
                  {"cluster", cell(status["cluster"])},
                  {"leader", leader_text(status["leader"])},
                  {"epoch", cell(status["epoch"])},
                  {"revision", cell(status["revision"])}});
}

std::string members_text(const json& members) {
  table rows{{"NAME", "ROLE", "STATUS", "ADDRESS", "HTTP", "LABELS"}};
  for (const auto& member : members) {
    std::vector<std::string> labels;
    for (const auto& label : member["labels"].items())
      labels.push_back(label.key() + "=" + cell(label.value()));
    rows.push_back({cell(member["name"]), cell(member["role"]),
                    cell(member["status"]), cell(member["address"]),
                    cell(member["http"]),
                    fmt::format("{}", fmt::join(labels, ","))});
  }
  return aligned(rows);
}

std::string entries_text(const json& entries) {
  table rows;
  for (const auto& entry : entries)
    rows.push_back({cell(entry["key"]), quoted_value(entry)});
  return aligned(rows);
}

} // namespace

std::string to_text(pb::Request::OperationCase operation, const json& result) {
  switch (operation) {
    case pb::Request::kStatus:
      return status_text(result);
    case pb::Request::kMembers:
      return members_text(result["members"]);
    case pb::Request::kList:
      return entries_text(result["entries"]);
    case pb::Request::kChildren: {
      std::string text;
      for (const auto& child : result["children"])
        text += cell(child) + '\n';
      return text;
    }
    case pb::Request::kErase:
      return fmt::format("deleted {}\n", cell(result["deleted"]));
    case pb::Request::kTransfer:
      return fmt::format("{} leads\n", leader_text(result["leader"]));
    default:
      return fmt::format("revision {}\n", cell(result["revision"]));
  }
}

std::string event_text(const json& event) {
  return fmt::format("{} {} {} {}\n", cell(event["revision"]),
                     cell(event["event"]), cell(event["key"]),
                     quoted_value(event));
}

} // namespace althing::detail::cli
