#pragma once

// The file system as storage sees it. Every failure is a `fatal_error`.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace althing::detail::storage {

/// Until `sync` returns, a crash may keep or lose each written sector.
class file {
public:
  virtual ~file() = default;

  virtual uint64_t size() = 0;

  /// Returns fewer bytes only at the end of the file.
  virtual std::string read(uint64_t offset, size_t length) = 0;

  virtual void write(uint64_t offset, std::string_view bytes) = 0;

  /// As `write`, for a log: only zeros follow `offset`, in space that is
  /// reserved. It writes them again up to `fill_to`.
  virtual void append(uint64_t offset, std::string_view bytes,
                      uint64_t fill_to) {
    write(offset, bytes);
    if (auto end = offset + bytes.size(); fill_to > end)
      write(end, std::string(fill_to - end, '\0'));
  }

  /// Reserves space, which reads as zeros.
  virtual void allocate(uint64_t size) = 0;

  virtual void sync() = 0;
};

/// One node's data directory. Until `sync` returns, a crash may undo a change
/// of names. Different files may be used from different threads.
class directory {
public:
  virtual ~directory() = default;

  /// For messages.
  virtual std::string path() const = 0;

  /// Sorted.
  virtual std::vector<std::string> list() = 0;

  virtual std::unique_ptr<file> open(const std::string& name) = 0;

  /// Replaces any file of that name with an empty one.
  virtual std::unique_ptr<file> create(const std::string& name) = 0;

  virtual void rename(const std::string& from, const std::string& to) = 0;

  virtual void remove(const std::string& name) = 0;

  virtual void sync() = 0;

  /// Fails unless a restart would find the file, under the directory's path.
  virtual void require(const std::string& name) = 0;

  bool holds(std::string_view name) {
    auto names = list();
    return std::find(names.begin(), names.end(), name) != names.end();
  }

  std::string path_of(const std::string& name) const {
    return path() + "/" + name;
  }
};

/// Creates the directory if need be, and locks it until the result is gone.
std::shared_ptr<directory> open_posix_directory(const std::string& path);

struct directory_view {
  /// Refuses every change.
  std::shared_ptr<directory> files;
  /// A node has the directory, so its files may change while they are read.
  bool is_in_use = false;
};

/// Needs only the right to read. Unless a node is running there already, none
/// can start until the result is gone.
directory_view view_posix_directory(const std::string& path);

} // namespace althing::detail::storage
