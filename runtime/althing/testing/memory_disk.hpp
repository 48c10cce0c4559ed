#pragma once

#include "althing/journal/raft/storage/directory.hpp"
#include "althing/testing/seeded_random.hpp"

#include <map>
#include <optional>
#include <set>

namespace althing::testing {

/// One directory in memory, which keeps no more promises than a real disk.
/// Not for use from several threads.
class memory_disk {
public:
  /// Fails while an earlier result is in use, as the real lock does.
  std::shared_ptr<detail::storage::directory> open();

  /// The process dies, and the kernel keeps what it wrote.
  void kill_process();

  /// Each unsynced sector and change of name survives, or not, by chance.
  void lose_power(seeded_random& random);

  /// Nothing that is unsynced survives.
  void lose_power();

  /// After this many more changes, all fail, as on a full disk. A failing write
  /// stores its first half. Without a count, the disk works again.
  void fail_after(std::optional<size_t> changes);

  /// Likewise, but with I/O errors. After a failed sync the kernel takes the
  /// data for clean, so it can be read until the power fails, and no later sync
  /// saves it.
  void break_after(size_t changes);

  bool is_failing() const {
    return state_->changes_left.has_value();
  }

  /// On the medium, so that open files see it too.
  void flip_bit(const std::string& name, uint64_t offset, unsigned bit);

  std::vector<std::string> names() const;

  /// A file's bytes.
  const std::string& contents(const std::string& name) const;

  /// Replaces or, given nothing, removes a file, durably: for damaging it.
  void tamper(const std::string& name, std::optional<std::string> contents);

private:
  class open_file;
  class open_directory;

  struct inode {
    std::string bytes;
    std::string durable;
    std::set<uint64_t> dirty_sectors;
  };

  using name_table = std::map<std::string, std::shared_ptr<inode>>;

  /// Removes one name and sets another, in one step. Either may be empty.
  struct name_change {
    std::string removed;
    std::string added;
    std::shared_ptr<inode> file;

    void apply_to(name_table& table) const;
  };

  struct state {
    name_table names;
    name_table durable_names;
    std::vector<name_change> unsynced;
    std::optional<size_t> changes_left;
    bool is_broken = false;
    /// Handles of an earlier process are dead.
    uint64_t process = 0;
    bool is_locked = false;

    void check_alive(uint64_t user) const;
    bool take_change();
    [[noreturn]] void report_failure(const std::string& name) const;
  };

  template <class Survives>
  void lose_power_with(Survives survives);

  std::shared_ptr<state> state_ = std::make_shared<state>();
};

} // namespace althing::testing
