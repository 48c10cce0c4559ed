#include "althing/backup/inspect.hpp"

#include "althing/backup/replay.hpp"
#include "althing/journal/raft/storage/voter_store.hpp"

namespace althing::detail::backup {

namespace {

/// A step that fails does not keep the others from finding more.
template <class Step>
bool attempt(inspection& report, Step step) {
  try {
    step();
    return true;
  } catch (const std::exception& failure) {
    report.problems.emplace_back(failure.what());
    return false;
  }
}

raft::log scan_log(storage::directory& dir, inspection& report) {
  for (const auto& name : dir.list())
    if (storage::log_store::is_segment(name))
      report.segments.push_back({name, dir.open(name)->size()});
  storage::log_store store{dir, report.identity->directory(), 0};
  auto found = store.scan();
  report.log = {found.state, found.log.base(), found.log.last()};
  if (store.torn_bytes() > 0)
    report.torn_tail
      = {store.tail().first, store.tail().second, store.torn_bytes()};
  return std::move(found.log);
}

void note_configuration(const raft::log& log, inspection& report) {
  const auto& identity = *report.identity;
  raft::peer_id self{identity.name(), directory_id{identity.directory()}};
  const auto& recorded = log.configuration_at(log.last().index);
  report.configuration
    = recorded ? *recorded
               : raft::founding_configuration(identity.charter(), self);
  if (raft::has_removed(*report.configuration, self))
    report.problems.push_back(raft::removal_notice(self.name));
}

inspection::registry_summary summarize(const registry_state& state) {
  inspection::registry_summary summary{
    state.revision, 0, state.sessions.all().size(), state.level};
  state.keys.visit_tree("/", {}, [&summary](const record_ptr&) {
    ++summary.keys;
    return true;
  });
  return summary;
}

} // namespace

inspection inspect(storage::directory& dir) {
  inspection report;
  // Without the directory's id, no other checksum can be verified.
  if (!attempt(report, [&] { report.identity = storage::read_identity(dir); }))
    return report;
  const auto& identity = *report.identity;
  report.cluster = storage::cluster_of(identity);
  raft::log log;
  auto has_log = attempt(report, [&] { log = scan_log(dir, report); });
  storage::snapshot_store snapshots{dir, identity.directory()};
  raft::snapshot_point point;
  auto has_snapshot = attempt(report, [&] {
    point = snapshots.recover();
    if (point.covers.index)
      report.snapshot
        = {point.covers,
           dir.open(std::string{storage::snapshot_store::file_name})->size()};
  });
  if (has_log && has_snapshot) {
    attempt(report, [&] {
      storage::continue_from(point, log, dir);
      report.log->base = log.base();
      report.log->last = log.last();
      note_configuration(log, report);
      registry_state state;
      replay(snapshots, log, state);
      report.registry = summarize(state);
    });
  }
  return report;
}

inspection inspect(const std::string& path) {
  inspection report;
  attempt(report, [&] {
    auto view = storage::view_posix_directory(path);
    report = inspect(*view.files);
    report.is_in_use = view.is_in_use;
  });
  return report;
}

} // namespace althing::detail::backup
