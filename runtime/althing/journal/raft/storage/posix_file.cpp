#include "althing/journal/raft/storage/posix_file.hpp"

#include "althing/detail/check.hpp"

#include <fmt/core.h>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

namespace althing::detail::storage {

namespace {

/// Asks for no more than `fields`. Once a file's times have been asked for,
/// Linux updates them at the next write, and its sync has to write the inode.
struct statx examine(int fd, const std::string& path, unsigned fields) {
  struct statx status = {};
  if (::statx(fd, "", AT_EMPTY_PATH, fields, &status) != 0)
    report_failure("examine", path);
  return status;
}

} // namespace

void report_failure(std::string_view action, const std::string& path,
                    int code) {
  throw fatal_error{
    fmt::format("cannot {} {}: {}", action, path, errno_text(code))};
}

void report_gone(const std::string& path) {
  throw fatal_error{fmt::format("{} was removed or moved while this node ran, "
                                "so nothing that it stores would last",
                                path)};
}

uint64_t posix_file::size() {
  return examine(fd_.get(), path_, STATX_SIZE).stx_size;
}

std::string posix_file::read(uint64_t offset, size_t length) {
  set_direct(false);
  std::string bytes(length, '\0');
  size_t filled = 0;
  while (filled < length) {
    auto count = ::pread(fd_.get(), bytes.data() + filled, length - filled,
                         static_cast<off_t>(offset + filled));
    if (count == 0)
      break;
    if (count > 0)
      filled += static_cast<size_t>(count);
    else if (errno != EINTR)
      report_failure("read", path_);
  }
  bytes.resize(filled);
  return bytes;
}

void posix_file::write(uint64_t offset, std::string_view bytes) {
  set_direct(false);
  last_.reset();
  write_all(offset, bytes);
}

void posix_file::append(uint64_t offset, std::string_view bytes,
                        uint64_t fill_to) {
  auto block = block_size();
  if (block == 0) {
    file::append(offset, bytes, fill_to);
    return;
  }
  auto start = offset - offset % block;
  auto end = offset + bytes.size();
  if (!last_ || last_->end != offset)
    last_ = {offset, read(start, offset - start)};
  auto length = (std::max(end, fill_to) - start + block - 1) / block * block;
  auto room = length + block;
  auto memory = std::make_unique_for_overwrite<char[]>(room);
  void* unaligned = memory.get();
  auto* first = static_cast<char*>(std::align(block, length, unaligned, room));
  auto* last = std::ranges::copy(last_->bytes, first).out;
  last = std::ranges::copy(bytes, last).out;
  std::fill(last, first + length, '\0');
  set_direct(true);
  write_all(start, {first, length});
  last_ = {end, {last - end % block, last}};
}

size_t posix_file::block_size() {
#ifdef STATX_DIOALIGN
  if (!block_size_) {
    auto status = examine(fd_.get(), path_, STATX_DIOALIGN);
    block_size_
      = std::max(status.stx_dio_mem_align, status.stx_dio_offset_align);
  }
#endif
  return block_size_.value_or(0);
}

void posix_file::set_direct(bool is_direct) {
  if (std::exchange(is_direct_, is_direct) != is_direct
      && ::fcntl(fd_.get(), F_SETFL, is_direct ? O_DIRECT : 0) != 0)
    report_failure("change the mode of", path_);
}

void posix_file::write_all(uint64_t offset, std::string_view bytes) {
  check_limit("write", offset + bytes.size());
  for (size_t done = 0; done < bytes.size();) {
    auto count = ::pwrite(fd_.get(), bytes.data() + done, bytes.size() - done,
                          static_cast<off_t>(offset + done));
    if (count > 0)
      done += static_cast<size_t>(count);
    else if (count == 0 || errno != EINTR)
      report_failure("write", path_);
  }
}

void posix_file::allocate(uint64_t size) {
  check_limit("reserve space for", size);
  auto code = EINTR;
  while (code == EINTR)
    code = ::posix_fallocate(fd_.get(), 0, static_cast<off_t>(size));
  if (code != 0)
    report_failure("reserve space for", path_, code);
}

// Never retried: after a failure the kernel may have dropped the data.
void posix_file::sync() {
  if (::fdatasync(fd_.get()) != 0)
    report_failure("sync", path_);
  if (examine(fd_.get(), path_, STATX_NLINK).stx_nlink == 0)
    report_gone(path_);
}

/// The kernel would answer with SIGXFSZ, which ends the host.
void posix_file::check_limit(std::string_view action, uint64_t end) const {
  if (rlimit limit = {};
      ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && end > limit.rlim_cur)
    report_failure(action, path_, EFBIG);
}

} // namespace althing::detail::storage
