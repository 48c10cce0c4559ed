#include "althing/backup/directory_writer.hpp"

#include "althing/detail/check.hpp"
#include "althing/journal/raft/storage/voter_store.hpp"
#include "althing/journal/tuning.hpp"

#include <fmt/core.h>

namespace althing::detail::backup {

directory_writer::directory_writer(storage::directory& dir, environment& env)
  : dir_(dir), id_(env.random_id()), snapshots_(dir, id_.value) {
  for (const auto& name : dir_.list())
    if (!storage::is_ignored(name))
      throw fatal_error{
        fmt::format("cannot restore into {}: it is not empty, but holds '{}'",
                    dir_.path(), name)};
}

directory_writer::~directory_writer() {
  try {
    if (!is_finished_ && covers_.index)
      discard();
  } catch (const std::exception&) {
    // The marker goes last, so no node starts on what is left.
  }
}

void directory_writer::begin(epoch last) {
  // One entry that nobody has, so that each later voter asks for the snapshot.
  covers_ = {log_index{1}, raft::term{last.value}};
  dir_.create(storage::restore_marker);
  dir_.sync();
}

void directory_writer::add(std::string part) {
  ALTHING_CHECK(covers_.index);
  if (held_)
    store_held(false);
  held_ = std::move(part);
}

void directory_writer::store_held(bool is_last) {
  snapshots_.store_own(
    raft::make_chunk({covers_}, stored_++, std::move(*held_), is_last));
}

void directory_writer::finish(const pb::Identity::Restoration& restoration) {
  ALTHING_CHECK(held_.has_value());
  store_held(true);
  storage::log_store log{dir_, id_.value, journal_tuning{}.segment_size};
  log.recover();
  log.append({{covers_.term, {}, covers_.index}, covers_, {}});
  pb::Identity identity;
  identity.set_directory(id_.value);
  *identity.mutable_restoration() = restoration;
  storage::save_identity(dir_, identity);
  dir_.remove(storage::restore_marker);
  dir_.sync();
  is_finished_ = true;
}

void directory_writer::discard() {
  auto names = dir_.list();
  std::erase_if(names, storage::is_ignored);
  auto is_marked = std::erase(names, storage::restore_marker) > 0;
  // The identity sorts first, and without it the rest starts no node either.
  for (const auto& name : names) {
    dir_.remove(name);
    dir_.sync();
  }
  if (is_marked)
    dir_.remove(storage::restore_marker);
}

} // namespace althing::detail::backup
