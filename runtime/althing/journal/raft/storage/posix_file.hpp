#pragma once

#include "althing/journal/raft/storage/directory.hpp"
#include "althing/system/descriptor.hpp"

#include <cerrno>
#include <optional>

namespace althing::detail::storage {

[[noreturn]] void report_failure(std::string_view action,
                                 const std::string& path, int code = errno);

[[noreturn]] void report_gone(const std::string& path);

class posix_file : public file {
public:
  posix_file(descriptor fd, std::string path)
    : fd_(std::move(fd)), path_(std::move(path)) {
  }

  uint64_t size() override;
  std::string read(uint64_t offset, size_t length) override;
  void write(uint64_t offset, std::string_view bytes) override;

  /// With direct I/O where the file system has it. A log is synced at once and
  /// seldom read, so the page cache would only cost a copy and round each write
  /// up to whole pages.
  void append(uint64_t offset, std::string_view bytes,
              uint64_t fill_to) override;

  void allocate(uint64_t size) override;
  void sync() override;

private:
  /// The start of the block in which the last `append` has ended.
  struct open_block {
    uint64_t end = 0;
    std::string bytes;
  };

  /// Of direct I/O, or 0 if there is none.
  size_t block_size();
  void set_direct(bool is_direct);
  void write_all(uint64_t offset, std::string_view bytes);
  void check_limit(std::string_view action, uint64_t end) const;

  descriptor fd_;
  std::string path_;
  std::optional<size_t> block_size_;
  std::optional<open_block> last_;
  bool is_direct_ = false;
};

} // namespace althing::detail::storage
