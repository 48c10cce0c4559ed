#include "althing/backup/inspect.hpp"
#include "althing/cli/commands.hpp"
#include "althing/cli/tables.hpp"
#include "althing/cli/text_output.hpp"

#include <fmt/format.h>

namespace althing::detail::cli {

namespace {

using http::json;

json to_json(const backup::inspection& found) {
  json result{{"in_use", found.is_in_use}};
  if (found.identity && !found.identity->name().empty())
    result["name"] = found.identity->name();
  if (found.cluster)
    result["cluster"] = http::cluster_text(found.cluster.value);
  if (found.configuration)
    for (const auto& peer : found.configuration->peers())
      result["voters"].push_back({{"name", peer.name()},
                                  {"address", peer.address()},
                                  {"learner", peer.learner()}});
  if (found.snapshot)
    result["snapshot"] = {{"entry", found.snapshot->covers.index.value},
                          {"bytes", found.snapshot->bytes}};
  if (found.log)
    result["log"] = {{"epoch", found.log->state.term.value},
                     {"after", found.log->base.index.value},
                     {"last", found.log->last.index.value},
                     {"last_epoch", found.log->last.term.value},
                     {"committed", found.log->state.commit.value},
                     {"files", found.segments.size()}};
  if (found.torn_tail)
    result["torn_write"] = {{"file", found.torn_tail->file},
                            {"offset", found.torn_tail->offset},
                            {"bytes", found.torn_tail->bytes}};
  if (found.registry)
    result.update({{"revision", found.registry->revision.value},
                   {"keys", found.registry->keys},
                   {"sessions", found.registry->sessions},
                   {"level", found.registry->level.value}});
  result["problems"] = found.problems;
  return result;
}

std::string report_text(const json& report) {
  table rows;
  for (const auto* field :
       {"name", "cluster", "level", "revision", "keys", "sessions"})
    if (report.contains(field))
      rows.push_back({field, cell(report[field])});
  for (const auto& voter : report.value("voters", json::array()))
    rows.push_back({voter["learner"] == true ? "learner" : "voter",
                    cell(voter["name"]) + " at " + cell(voter["address"])});
  if (auto found = report.find("snapshot"); found != report.end())
    rows.push_back({"snapshot", fmt::format("up to entry {}, in {} bytes",
                                            cell(found->at("entry")),
                                            cell(found->at("bytes")))});
  if (auto found = report.find("log"); found != report.end())
    rows.push_back(
      {"log",
       fmt::format("ends at entry {} of epoch {}; committed at least up to {}",
                   cell(found->at("last")), cell(found->at("last_epoch")),
                   cell(found->at("committed")))});
  if (auto found = report.find("torn_write"); found != report.end())
    rows.push_back(
      {"note",
       fmt::format("{} ends in a write that was cut short, at offset {}; it "
                   "was never acknowledged, and the next start erases it",
                   cell(found->at("file")), cell(found->at("offset")))});
  if (report["in_use"] == true)
    rows.push_back(
      {"note",
       "a node is running here, so a problem may be just a write under way"});
  for (const auto& problem : report["problems"])
    rows.push_back({"problem", cell(problem)});
  if (report["problems"].empty())
    rows.push_back({"verdict", "nothing is wrong"});
  return aligned(rows);
}

} // namespace

int run(const inspect_command& command) {
  auto report = to_json(backup::inspect(command.data_dir));
  print(command.as_json ? http::to_line(report) : report_text(report));
  return static_cast<int>(report["problems"].empty() ? exit_status::done
                                                     : exit_status::refused);
}

} // namespace althing::detail::cli
