#include "althing/storage/voter_store.hpp"

#include "althing/detail/check.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace althing::detail::storage {

namespace {

constexpr const char* identity_file = "identity";

void save(directory& dir, const pb::Identity& identity) {
  auto file = record_file::create(dir, identity_file, file_kind::identity, 0);
  file.write(header_size, identity.SerializeAsString(), true);
  file.publish(identity_file);
}

bool is_leftover(std::string_view name) {
  if (!name.ends_with(temporary_suffix))
    return false;
  name.remove_suffix(temporary_suffix.size());
  return name == identity_file || name.starts_with(snapshot_store::file_name)
         || log_store::is_segment(name);
}

pb::Identity create_identity(directory& dir, const std::string& name,
                             environment& env) {
  for (const auto& found : dir.list())
    if (!is_leftover(found) && !found.starts_with('.') && found != "lost+found")
      throw fatal_error{fmt::format(
        "{} is neither empty nor an Althing data directory: it holds '{}' but "
        "no '{}' file",
        dir.path(), found, identity_file)};
  pb::Identity identity;
  identity.set_name(name);
  identity.set_directory(env.random_id());
  save(dir, identity);
  return identity;
}

pb::Identity open_identity(directory& dir, const std::string& name,
                           environment& env) {
  auto names = dir.list();
  if (std::find(names.begin(), names.end(), identity_file) == names.end())
    return create_identity(dir, name, env);
  auto file = record_file::open(dir, identity_file, file_kind::identity, 0);
  auto identity = file.parse<pb::Identity>(file.read(header_size), header_size);
  if (identity.name() != name)
    throw fatal_error{
      fmt::format("the data directory {} belongs to node {}, not to {}",
                  dir.path(), identity.name(), name)};
  if (identity.has_charter()
      && std::none_of(names.begin(), names.end(), log_store::is_segment))
    throw fatal_error{
      fmt::format("the log files in {} are missing", dir.path())};
  for (const auto& found : names)
    if (is_leftover(found))
      dir.remove(found);
  // A process that was killed may have renamed a file without syncing.
  dir.sync();
  return identity;
}

} // namespace

voter_store::voter_store(std::shared_ptr<directory> dir,
                         const std::string& name, environment& env,
                         uint64_t segment_size)
  : dir_(std::move(dir)), identity_(open_identity(*dir_, name, env)),
    log_(*dir_, identity_.directory(), segment_size),
    snapshots_(*dir_, identity_.directory()), recovered_(log_.recover()) {
  continue_from(snapshots_.recover());
}

void voter_store::continue_from(raft::position snapshot) {
  auto& log = recovered_.log;
  if (log.base().index > snapshot.index)
    throw fatal_error{fmt::format(
      "entries {} to {} are in no file of {}: its snapshot or a log file is "
      "missing",
      snapshot.index.next().value, log.base().index.value, path())};
  // A log that lacks the snapshot's last entry was superseded by it.
  if (log.contains(snapshot))
    log.compact(snapshot.index);
  else
    log = raft::log{snapshot};
}

void voter_store::save_charter(const pb::Charter& charter) {
  auto founded = identity_;
  *founded.mutable_charter() = charter;
  save(*dir_, founded);
}

} // namespace althing::detail::storage
