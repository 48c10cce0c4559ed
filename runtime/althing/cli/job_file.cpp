#include "althing/cli/job_file.hpp"

#include "althing/cli/text_file.hpp"
#include "althing/detail/job_keys.hpp"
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

std::string segment(std::string_view field,
                    const std::optional<std::string>& given) {
  auto text = given.value_or("default");
  if (auto rule = check_node_name(text))
    refuse(field, *rule);
  return text;
}

/// Checked here, so that a refusal names the file's own field.
std::string path_from(const std::optional<std::string>& tenant,
                      const std::optional<std::string>& space,
                      const std::string& name) {
  if (name.find('/') == std::string::npos)
    return segment("tenant", tenant) + '/' + segment("namespace", space) + '/'
           + segment("name", name);
  if (tenant || space)
    refuse("name", "must have no '/' beside tenant or namespace");
  if (auto rule = check_job_path(canonical_job(name)))
    refuse("name", *rule);
  return name;
}

} // namespace

pb::ChangeJob parse_job_file(const std::string& file_name, std::string bytes) {
  if (bytes.size() > limits::request_bytes)
    throw bad_input{reject::too_large("a spec", limits::request_bytes)};
  auto text = as_plain_text(std::move(bytes));
  auto fields = is_json(file_name, text) ? parse_json(text, "the spec")
                                         : parse_toml(text);
  if (!fields.is_object())
    refuse("the spec", "must be a JSON object");
  http::parameters given{""};
  given.add_fields(fields);
  auto tenant = given.text("tenant");
  auto space = given.text("namespace");
  auto name = given.text("name");
  pb::ChangeJob change;
  http::read_job_spec(given, change);
  given.refuse_the_rest();
  if (!name)
    refuse("name", "is required");
  const auto& type = change.put().type();
  if (type.empty())
    refuse("type", "is required");
  // The job would stay pending, for a reason that nobody can see.
  if (type.front() == ' ' || type.back() == ' ')
    refuse("type", "must not begin or end with a space");
  change.set_path(path_from(tenant, space, *name));
  if (auto refused = check_job_change(change))
    throw bad_input{std::move(*refused)};
  return change;
}

} // namespace althing::detail::cli
