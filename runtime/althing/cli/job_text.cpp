// The part of `text_output.hpp` that concerns jobs, names and metrics.

#include "althing/cli/tables.hpp"
#include "althing/cli/text_output.hpp"
#include "althing/detail/job_keys.hpp"

#include <fmt/format.h>

namespace althing::detail::cli {

namespace {

using http::json;

std::string path_of(const json& job) {
  return fmt::format("{}/{}/{}", cell(job["tenant"]), cell(job["namespace"]),
                     cell(job["name"]));
}

std::string running_of(const json& job) {
  return cell(job["running"]) + "/"
         + (job["every_member"] == true ? "each" : cell(job["instances"]));
}

std::string jobs_text(const json& jobs) {
  table rows{{"JOB", "ID", "VERSION", "TYPE", "STATUS", "RUNNING"}};
  for (const auto& job : jobs)
    rows.push_back({path_of(job), cell(job["id"]), cell(job["version"]),
                    cell(job["type"]), cell(job["status"]), running_of(job)});
  return aligned(rows);
}

std::string job_text(const json& job) {
  table rows{{"INDEX", "MEMBER", "STATUS", "TOKEN", "RESTARTS", "NOTE"}};
  for (const auto& each : job["assignments"])
    rows.push_back({cell(each["index"]), cell(each["member"]),
                    cell(each["status"]), cell(each["token"]),
                    cell(each["restarts"]),
                    cell(each.value("reason", each["last_error"]))});
  auto config = job.contains("config") ? cell(job["config"])
                                       : "base64:" + cell(job["config_base64"]);
  table facts{{"job", path_of(job)},
              {"id", cell(job["id"])},
              {"version", cell(job["version"])},
              {"type", cell(job["type"])},
              {"labels", labels_cell(job["labels"])},
              {"config", config},
              {"status", cell(job["status"])},
              {"running", running_of(job)}};
  if (job.contains("early_takeover"))
    facts.push_back({"takeover", "early"});
  return aligned(facts) + (rows.size() > 1 ? '\n' + aligned(rows) : "");
}

std::string loads_text(const json& members) {
  table rows{{"NAME", "STATUS", "INSTANCES"}};
  for (const auto& each : members)
    rows.push_back(
      {cell(each["name"]), cell(each["status"]), cell(each["instances"])});
  return aligned(rows);
}

std::string names_text(const json& names) {
  table rows{{"NAME", "KIND", "MEMBER", "ID"}};
  for (const auto& name : names)
    for (const auto& actor : name["actors"])
      rows.push_back({cell(name["name"]),
                      name["group"] == true ? "group" : "unique",
                      cell(actor["member"]), cell(actor["id"])});
  return aligned(rows);
}

std::string series_text(const json& all) {
  table rows{{"JOB", "INSTANCE", "ATTEMPT", "NAME", "TAGS", "VALUE"}};
  for (const auto& each : all)
    rows.push_back({cell(each["job"]), cell(each["instance"]),
                    cell(each["attempt"]), cell(each["name"]),
                    labels_cell(each["tags"]), cell(each["value"])});
  return aligned(rows);
}

} // namespace

std::optional<std::string> job_result_text(const pb::Request& request,
                                           const json& result) {
  switch (request.operation_case()) {
    case pb::Request::kChangeJob: {
      auto path = canonical_job(request.change_job().path());
      if (request.change_job().has_erase())
        return path + " is deleted\n";
      return fmt::format("{} has id {} and version {}\n", path,
                         cell(result["id"]), cell(result["version"]));
    }
    case pb::Request::kJob:
      return job_text(result);
    case pb::Request::kJobs:
      return jobs_text(result["jobs"]);
    case pb::Request::kDrain:
      return fmt::format("{} is {}, with {} instance{}\n", cell(result["name"]),
                         cell(result["status"]), cell(result["instances"]),
                         result["instances"] == 1 ? "" : "s");
    case pb::Request::kLoads:
      return loads_text(result["members"]);
    case pb::Request::kLookup:
      return names_text(json::array({result}));
    case pb::Request::kNames:
      return names_text(result["names"]);
    case pb::Request::kPull:
      return series_text(result["series"]);
    default:
      return std::nullopt;
  }
}

std::string totals_text(const json& metrics, const json& jobs) {
  std::map<std::string, std::string> paths;
  for (const auto& job : jobs)
    paths[cell(job["id"])] = path_of(job);
  table rows{{"JOB", "ID", "NAME", "TOTAL", "PER SECOND"}};
  for (const auto& job : metrics["jobs"].items()) {
    const auto& rates = job.value()["rates"];
    for (const auto& total : job.value()["totals"].items())
      rows.push_back({paths.try_emplace(job.key(), "-").first->second,
                      job.key(), cell(total.key()), cell(total.value()),
                      rates.contains(total.key()) ? fmt::format(
                        "{:.1f}", rates[total.key()].back().get<double>())
                                                  : "-"});
  }
  return aligned(rows);
}

} // namespace althing::detail::cli
