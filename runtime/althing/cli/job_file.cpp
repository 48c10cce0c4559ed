#include "althing/cli/job_file.hpp"

#include "althing/cli/text_file.hpp"
#include "althing/http/job_spec.hpp"
#include "althing/limits.hpp"
#include "althing/requests/job_checks.hpp"

namespace althing::detail::cli {

namespace {

bool is_json(const std::string& file_name, const std::string& text) {
  if (file_name.ends_with(".json") || file_name.ends_with(".toml"))
    return file_name.ends_with(".json");
  auto first = text.find_first_not_of(" \t\n");
  return first != std::string::npos && text[first] == '{';
}

} // namespace

pb::ChangeJob parse_job_file(const std::string& file_name, std::string bytes) {
  if (bytes.size() > limits::request_bytes)
    throw http::bad_request{reject::too_large("a spec", limits::request_bytes)};
  auto text = as_plain_text(std::move(bytes));
  auto fields = is_json(file_name, text) ? http::parse_json(text, "the spec")
                                         : parse_toml(text);
  if (!fields.is_object())
    http::refuse("the spec", "must be a JSON object");
  http::parameters given{""};
  given.add_fields(fields);
  auto tenant = given.text("tenant");
  auto space = given.text("namespace");
  auto name = given.text("name");
  pb::ChangeJob change;
  http::read_job_spec(given, change);
  given.refuse_the_rest();
  if (!name)
    http::refuse("name", "is required");
  if (change.put().type().empty())
    http::refuse("type", "is required");
  auto is_path = name->find('/') != std::string::npos;
  if (is_path && (tenant || space))
    http::refuse("name", "must have no '/' beside tenant or namespace");
  change.set_path(is_path ? *name
                          : tenant.value_or("default") + '/'
                              + space.value_or("default") + '/' + *name);
  if (auto refused = check_job_change(change))
    throw http::bad_request{std::move(*refused)};
  return change;
}

} // namespace althing::detail::cli
