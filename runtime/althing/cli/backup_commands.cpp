// Taking a backup, and founding a cluster from one.

#include "althing/backup/download.hpp"
#include "althing/backup/etcd_writer.hpp"
#include "althing/backup/restore.hpp"
#include "althing/cli/blocking_caller.hpp"
#include "althing/cli/new_file.hpp"
#include "althing/cli/progress_bar.hpp"
#include "althing/cli/signals.hpp"
#include "althing/cli/text_output.hpp"
#include "althing/detail/conversions.hpp"
#include "althing/host/option_checks.hpp"
#include "althing/system/system_environment.hpp"
#include "althing/system/wall_clock.hpp"

#include <fmt/format.h>

namespace althing::detail::cli {

namespace {

struct summary {
  pb::BackupHeader header;
  uint64_t bytes = 0;
};

summary fetch(const backup_command& command,
              const std::function<void(std::string_view)>& write) {
  // Taken here, so that an interrupted backup leaves no file behind.
  signal_set signals{SIGINT, SIGTERM, SIGHUP};
  blocking_caller cluster{command.flags};
  auto request = request_with({command.flags.timeout}, command.is_stale);
  request.mutable_backup();
  progress_bar bar;
  summary result;
  auto is_whole = false;
  std::shared_ptr<backup::download> task;
  backup::download::handlers on;
  on.failed = [&command](const pb::Error& reason) {
    throw refusal_error(command.flags, reason);
  };
  on.received = [&](const backup::download::piece& next) {
    is_whole = next.is_last;
    if (!is_whole)
      task->acknowledge();
    write(next.bytes);
    bar.show(is_whole ? 1 : next.progress, result.bytes += next.bytes.size());
  };
  task = backup::download::start(cluster.registry(), request, on);
  while (!is_whole) {
    if (signals.wait_for({}) > 0)
      throw command_error{exit_status::refused, "the backup was interrupted"};
    cluster.step();
  }
  result.header = task->header();
  return result;
}

backup::restore_report restore(const restore_command& command) {
  if (command.data_dir.empty() == command.etcd.endpoints.empty())
    refuse_usage("give either --data-dir or --etcd, to restore into");
  system_environment env;
  auto source = command.source == "-" ? "/dev/stdin" : command.source;
  if (!command.data_dir.empty())
    return backup::restore(source, command.data_dir, env, wall_clock_us());
  if (auto refused = check_etcd(command.etcd))
    throw usage_error(*refused);
  backup::etcd_writer target{command.etcd, env, 10s};
  return backup::restore(source, target, env, wall_clock_us());
}

} // namespace

void run(const backup_command& command) {
  if (command.file == "-") {
    if (::isatty(STDOUT_FILENO) != 0)
      refuse_usage("a backup is not for a terminal; give it a file");
    fetch(command, print);
    return;
  }
  // It holds the sessions' secrets.
  new_file file{command.file, false};
  auto taken
    = fetch(command, [&file](std::string_view bytes) { file.write(bytes); });
  file.publish();
  auto cluster = http::cluster_text(taken.header.cluster());
  if (command.flags.as_json)
    print(http::to_line({{"file", command.file},
                         {"cluster", cluster},
                         {"revision", taken.header.revision()},
                         {"bytes", taken.bytes}}));
  else
    print(fmt::format("{}: cluster {} at revision {}, in {} bytes\n",
                      command.file, cluster, taken.header.revision(),
                      taken.bytes));
}

void run(const restore_command& command) {
  auto report = restore(command);
  const auto& contents = report.contents;
  auto is_in_etcd = command.data_dir.empty();
  auto source = http::cluster_text(report.source_cluster.value);
  auto cluster = http::cluster_text(report.cluster.value);
  if (command.as_json)
    print(http::to_line({{"cluster", cluster},
                         {"revision", contents.revision.value},
                         {"keys", contents.keys},
                         {"source_cluster", source},
                         {"source_revision", contents.source_revision.value}}));
  else
    print(fmt::format(
      "restored {} keys of cluster {} at revision {}\n{} is now "
      "cluster {} at revision {}; start {}\n",
      contents.keys, source, contents.source_revision.value,
      is_in_etcd ? command.etcd.prefix + " in etcd" : command.data_dir, cluster,
      contents.revision.value,
      is_in_etcd ? "its voters" : "it as a cluster of one"));
}

} // namespace althing::detail::cli
