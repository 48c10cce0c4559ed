#include "althing/backup/restore.hpp"

#include "althing/backup/directory_writer.hpp"
#include "althing/backup/format.hpp"
#include "althing/backup/replay.hpp"
#include "althing/detail/check.hpp"
#include "althing/journal/raft/storage/voter_store.hpp"
#include "althing/registry/state/snapshot.hpp"
#include "althing/system/descriptor.hpp"

#include <fmt/core.h>

#include <filesystem>

#include <fcntl.h>

namespace althing::detail::backup {

namespace {

namespace fs = std::filesystem;

/// Rewrites an old cluster's parts for a new one.
class restoration {
public:
  restoration(destination& target, environment& env, uint64_t now_us)
    : rewriter_(now_us), writer_(target), env_(env), now_us_(now_us) {
  }

  void add(const std::string& part, epoch source_epoch) {
    auto rewritten = rewriter_.rewrite(part);
    if (!epoch_) {
      epoch_ = epoch{continue_counter(source_epoch.value, now_us_)};
      writer_.begin(epoch_);
    }
    if (!rewritten.empty())
      writer_.add(std::move(rewritten));
  }

  restore_report finish(cluster_id source) {
    restore_report report{source, cluster_id{env_.random_id()}, epoch_,
                          rewriter_.so_far()};
    pb::Identity::Restoration record;
    record.set_cluster(report.cluster.value);
    record.set_source_cluster(source.value);
    record.set_source_revision(report.contents.source_revision.value);
    record.set_level(report.contents.level.value);
    writer_.finish(record);
    return report;
  }

private:
  part_rewriter rewriter_;
  destination& writer_;
  environment& env_;
  uint64_t now_us_;
  epoch epoch_;
};

std::string read_some(const descriptor& from, const std::string& path) {
  std::string bytes(256 * limits::kib, '\0');
  ssize_t count = 0;
  do
    count = ::read(from.get(), bytes.data(), bytes.size());
  while (count < 0 && errno == EINTR);
  if (count < 0)
    throw fatal_error{fmt::format("cannot read {}: {}", path, errno_text())};
  bytes.resize(static_cast<size_t>(count));
  return bytes;
}

/// Removes the directories that opening the target had to create, unless the
/// restore has succeeded.
template <class Action>
restore_report with_target(const std::string& target, Action action) {
  std::vector<fs::path> missing;
  std::error_code failure;
  for (auto path = fs::path{target};
       path.has_relative_path()
       && fs::symlink_status(path, failure).type() == fs::file_type::not_found;
       path = path.parent_path())
    missing.push_back(path);
  try {
    return action(*storage::open_posix_directory(target));
  } catch (...) {
    for (const auto& path : missing)
      ::rmdir(path.c_str());
    throw;
  }
}

descriptor open_backup(const std::string& path) {
  descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file)
    throw fatal_error{fmt::format("cannot open {}: {}", path, errno_text())};
  return file;
}

} // namespace

restore_report restore_backup(const std::string& name, const byte_source& read,
                              destination& target, environment& env,
                              uint64_t now_us) {
  restoration result{target, env, now_us};
  decoder input{name, [&](const std::string& part) {
                  result.add(part, epoch{input.header()->epoch()});
                }};
  for (auto bytes = read(); !bytes.empty(); bytes = read())
    input.feed(bytes);
  input.finish();
  return result.finish(cluster_id{input.header()->cluster()});
}

restore_report restore_survivor(storage::directory& source, destination& target,
                                environment& env, uint64_t now_us) {
  restoration result{target, env, now_us};
  auto identity = storage::read_identity(source);
  auto found = storage::log_store{source, identity.directory(), 0}.scan();
  storage::snapshot_store snapshots{source, identity.directory()};
  storage::continue_from(snapshots.recover(), found.log, source);
  if (!found.log.last().index)
    throw fatal_error{
      fmt::format("cannot restore from {}: it holds no data", source.path())};
  registry_state state;
  replay(snapshots, found.log, state);
  auto newest = std::max(found.state.term, found.log.last().term);
  for (snapshot_writer parts{state}; !parts.is_done();)
    result.add(parts.next_part(), epoch{newest.value});
  return result.finish(storage::cluster_of(identity));
}

restore_report restore(const std::string& source, destination& target,
                       environment& env, uint64_t now_us) {
  if (std::error_code failure; !fs::is_directory(source, failure)) {
    auto file = open_backup(source);
    return restore_backup(
      source, [&] { return read_some(file, source); }, target, env, now_us);
  }
  auto survivor = storage::view_posix_directory(source);
  if (survivor.is_in_use)
    throw fatal_error{fmt::format(
      "cannot restore from {}: a node is using it. Stop that node first",
      source)};
  return restore_survivor(*survivor.files, target, env, now_us);
}

restore_report restore(const std::string& source, const std::string& target,
                       environment& env, uint64_t now_us) {
  if (std::error_code failure; fs::equivalent(source, target, failure))
    throw fatal_error{fmt::format(
      "cannot restore {} into itself: name a new directory", source)};
  return with_target(target, [&](storage::directory& dir) {
    directory_writer writer{dir, env};
    return restore(source, writer, env, now_us);
  });
}

} // namespace althing::detail::backup
