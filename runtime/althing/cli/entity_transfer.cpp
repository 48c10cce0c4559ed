// Exporting and importing a type, as JSON lines.

#include "althing/cli/blocking_caller.hpp"
#include "althing/cli/new_file.hpp"
#include "althing/cli/progress_bar.hpp"
#include "althing/cli/signals.hpp"
#include "althing/cli/text_file.hpp"
#include "althing/cli/text_output.hpp"
#include "althing/detail/conversions.hpp"
#include "althing/http/entity_text.hpp"
#include "althing/requests/entity_checks.hpp"

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/util/delimited_message_util.h>

namespace althing::detail::cli {

namespace {

constexpr size_t max_imports_in_flight = 256;
constexpr size_t max_import_bytes_in_flight = 16 * limits::mib;

double share_of(uint64_t part, uint64_t whole) {
  return part >= whole ? 1
                       : static_cast<double>(part) / static_cast<double>(whole);
}

/// Returns how many entities it has written.
uint64_t write_entities(const export_command& command,
                        const std::function<void(std::string_view)>& write) {
  // Taken here, so that an interrupted export leaves no file behind.
  signal_set signals{SIGINT, SIGTERM, SIGHUP};
  blocking_caller cluster{command.flags};
  auto type = cluster.call(to_pb(get_entity_type_request{command.type}))
                .entity_types()
                .types(0);
  if (type.unsent() + type.parked() > 0)
    std::cerr << fmt::format(
      "althing: {} unsent and {} parked messages are no part of the export\n",
      type.unsent(), type.parked());
  auto request = to_pb(entities_request{command.type, true});
  progress_bar bar;
  uint64_t count = 0;
  uint64_t bytes = 0;
  for (auto has_more = true; has_more;) {
    if (signals.wait_for({}) > 0)
      throw command_error{exit_status::refused, "the export was interrupted"};
    auto reply = cluster.call(request);
    std::string lines;
    for (const auto& each : reply.entity().entities()) {
      lines += http::dump_line(each);
      request.mutable_entity()->mutable_list()->set_after(each.id());
      ++count;
    }
    write(lines);
    has_more = reply.entity().more();
    bar.show(has_more ? share_of(count, type.entities()) : 1,
             bytes += lines.size());
  }
  return count;
}

/// The requests of an import, each with its line's number as its id. They wait
/// in a temporary file, so that a malformed line is found before any is sent.
class import_spool {
public:
  explicit import_spool(const import_command& command) {
    if (!file_)
      fail();
    google::protobuf::io::FileOutputStream out{::fileno(file_.get())};
    read_lines(command.file, [&](uint64_t number, std::string_view line) {
      if (line.find_first_not_of(" \t") == std::string_view::npos)
        return;
      ++size;
      if (!google::protobuf::util::SerializeDelimitedToZeroCopyStream(
            request_from(command, number, line), &out))
        fail();
    });
    if (!out.Flush() || ::lseek(::fileno(file_.get()), 0, SEEK_SET) != 0)
      fail();
    in_.emplace(::fileno(file_.get()));
  }

  pb::Request next() {
    pb::Request request;
    if (!google::protobuf::util::ParseDelimitedFromZeroCopyStream(
          &request, &*in_, nullptr))
      fail();
    return request;
  }

  uint64_t size = 0;

private:
  [[noreturn]] static void fail() {
    throw command_error{exit_status::refused,
                        "cannot use a temporary file: " + errno_text()};
  }

  static pb::Request request_from(const import_command& command,
                                  uint64_t number, std::string_view line) {
    auto request = request_with({command.flags.timeout});
    request.set_id(number);
    auto& wanted = *request.mutable_entity();
    wanted.set_type(command.type);
    try {
      *wanted.mutable_import() = http::parse_dump(line, "it");
      wanted.set_id(wanted.import().id());
      if (auto refused = check_entity_id(wanted.id()))
        throw bad_input{std::move(*refused)};
    } catch (bad_input& refused) {
      refused.error.mutable_message()->insert(0,
                                              fmt::format("line {}: ", number));
      throw;
    }
    return request;
  }

  std::unique_ptr<FILE, int (*)(FILE*)> file_{std::tmpfile(), std::fclose};
  std::optional<google::protobuf::io::FileInputStream> in_;
};

void send_entities(const import_command& command, import_spool& spool) {
  blocking_caller cluster{command.flags};
  cluster.call(to_pb(get_entity_type_request{command.type}));
  progress_bar bar;
  uint64_t sent = 0;
  uint64_t answered = 0;
  uint64_t imported = 0;
  uint64_t bytes_sent = 0;
  uint64_t bytes_answered = 0;
  // By line.
  std::map<uint64_t, pb::Error> failures;
  while (answered < (failures.empty() ? spool.size : sent)) {
    // The first goes alone, as a file of another type fails with each line.
    for (auto window = answered == 0 ? 1 : max_imports_in_flight;
         failures.empty() && sent < spool.size && sent - answered < window
         && bytes_sent - bytes_answered < max_import_bytes_in_flight;
         ++sent) {
      auto request = spool.next();
      auto line = request.id();
      auto bytes = request.ByteSizeLong();
      bytes_sent += bytes;
      cluster.registry().call(std::move(request),
                              [&, line, bytes](const pb::Reply& reply) {
                                ++answered;
                                bytes_answered += bytes;
                                if (reply.has_error())
                                  failures[line] = reply.error();
                                else
                                  ++imported;
                              });
    }
    cluster.step();
    bar.show(share_of(answered, spool.size), bytes_answered);
  }
  if (failures.empty())
    return;
  auto& [line, error] = *failures.begin();
  error.set_message(fmt::format(
    "line {}: {} ({} of {} entities are imported; it is safe to import again)",
    line, error.message(), imported, spool.size));
  throw bad_input{error};
}

void report_transfer(const connection_flags& flags, const char* verb,
                     const std::string& type, uint64_t count) {
  print(flags.as_json ? http::to_line({{"type", type}, {verb, count}})
                      : fmt::format("{} {} {} of {}\n", verb, count,
                                    count == 1 ? "entity" : "entities", type));
}

} // namespace

void run(const export_command& command) {
  if (command.file == "-") {
    write_entities(command, print);
    return;
  }
  new_file file{command.file, false};
  auto count = write_entities(
    command, [&file](std::string_view bytes) { file.write(bytes); });
  file.publish();
  report_transfer(command.flags, "exported", command.type, count);
}

void run(const import_command& command) {
  try {
    import_spool spool{command};
    send_entities(command, spool);
    report_transfer(command.flags, "imported", command.type, spool.size);
  } catch (bad_input& refused) {
    refused.error.mutable_message()->insert(
      0, (command.file == "-" ? "standard input" : command.file) + ": ");
    throw refusal_error(command.flags, refused.error);
  }
}

} // namespace althing::detail::cli
