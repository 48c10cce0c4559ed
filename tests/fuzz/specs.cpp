// Text that is tried as a job's spec, in JSON or TOML, as a transaction, and as
// a line of an export. What is accepted must be accepted again, and be the
// same, in the form in which it is shown.

#include "althing/cli/job_file.hpp"
#include "althing/http/entity_text.hpp"
#include "althing/http/json_parts.hpp"
#include "althing/http/transaction.hpp"
#include "althing/requests/validation.hpp"

#include "require.hpp"
#include "targets.hpp"

namespace althing::detail::fuzz {

namespace {

using http::json;

/// Empty after a refusal, which must blame the text.
template <class Read>
auto accepted(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const bad_input& refused) {
    auto code = code_of(refused.error);
    require(code == errc::invalid_argument || code == errc::too_large,
            "a refusal blames the text");
    require(json::accept(http::to_line(http::to_json(refused.error))),
            "a refusal can be shown");
    return std::nullopt;
  }
}

/// As `GET /v1/jobs/PATH` shows it, less what only the cluster knows.
std::string shown_spec(const pb::ChangeJob& change) {
  pb::Request request;
  request.mutable_job();
  pb::Reply reply;
  auto& job = *reply.add_jobs()->mutable_job();
  job.set_path(change.path());
  job.set_version(change.version());
  *job.mutable_spec() = change.put();
  auto shown = http::to_json(request, reply);
  for (const auto* name : {"id", "status", "running", "assignments"})
    shown.erase(name);
  if (!change.has_version())
    shown.erase("version");
  return http::to_line(shown);
}

void try_spec(const std::string& text) {
  auto change = accepted([&] { return cli::parse_job_file("-", text); });
  if (!change)
    return;
  auto again = accepted(
    [&] { return cli::parse_job_file("shown.json", shown_spec(*change)); });
  require(again && again->SerializeAsString() == change->SerializeAsString(),
          "a spec that is shown can be applied, and changes nothing");
}

json condition_json(const pb::Txn::Condition& condition) {
  json fields{{"key", condition.key()}};
  if (condition.has_revision())
    fields["revision"] = condition.revision();
  else
    http::add_value(fields, condition.value());
  return fields;
}

json operation_json(const pb::Txn::Operation& operation) {
  if (operation.has_get())
    return {{"op", "get"}, {"key", operation.get().key()}};
  if (operation.has_erase())
    return {{"op", "delete"},
            {"key", operation.erase().key()},
            {"recursive", operation.erase().recursive()}};
  const auto& put = operation.put();
  json fields{{"op", "put"},
              {"key", put.key()},
              {"sequence", put.sequence()},
              {"ephemeral", put.type() == pb::EPHEMERAL}};
  http::add_value(fields, put.value());
  return fields;
}

std::string shown_transaction(const pb::Request& request) {
  const auto& txn = request.txn();
  json fields{{"if", http::array_of(txn.conditions(), condition_json)},
              {"then", http::array_of(txn.then(), operation_json)},
              {"else", http::array_of(txn.otherwise(), operation_json)}};
  if (request.has_fence()) {
    fields["fence_lock"] = request.fence().lock();
    fields["fence_token"] = request.fence().token();
  }
  return http::to_line(fields);
}

pb::Request read_valid_transaction(const std::string& text) {
  http::parameters given{""};
  given.add_fields_of(text);
  pb::Request request;
  http::read_transaction(given, request);
  given.refuse_the_rest();
  request.set_session("1-s");
  if (auto refused = validate(request, link{}))
    refuse("transaction", refused->message());
  return request;
}

void try_transaction(const std::string& text) {
  auto request = accepted([&] { return read_valid_transaction(text); });
  if (!request)
    return;
  auto again = accepted(
    [&] { return read_valid_transaction(shown_transaction(*request)); });
  require(again && again->SerializeAsString() == request->SerializeAsString(),
          "a transaction is the same when it is written out and read");
}

std::string read_and_export(const std::string& line) {
  auto read = http::parse_export_line(line);
  if (const auto* dump = std::get_if<pb::EntityDump>(&read))
    return http::dump_line(*dump);
  const auto& row = std::get<http::exported_row>(read);
  pb::EntityRequest request;
  request.set_type(row.type);
  *request.mutable_import_row()->mutable_row() = row.row;
  if (auto refused = check_entity_request(request))
    throw bad_input{std::move(*refused)};
  return http::row_line(row);
}

void try_export_line(const std::string& text) {
  if (auto line = accepted([&] { return read_and_export(text); }))
    require(accepted([&] { return read_and_export(*line); }) == line,
            "an exported line is the same when it is read and written out");
}

} // namespace

bool specs(std::string_view input) {
  std::string text{input};
  try_spec(text);
  try_transaction(text);
  try_export_line(text);
  return true;
}

} // namespace althing::detail::fuzz
