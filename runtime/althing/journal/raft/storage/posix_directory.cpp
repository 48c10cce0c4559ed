#include "althing/detail/check.hpp"
#include "althing/journal/raft/storage/posix_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

namespace althing::detail::storage {

namespace {

namespace fs = std::filesystem;

descriptor open_directory(const std::string& path) {
  descriptor fd{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!fd)
    report_failure("open the directory", path);
  return fd;
}

/// Each new directory's own name must be durable too.
void create_durably(const fs::path& path) {
  fs::path existing;
  for (const auto& segment : path) {
    auto parent = existing.empty() ? fs::path{"."} : existing;
    existing /= segment;
    std::error_code ignored;
    if (fs::exists(existing, ignored))
      continue;
    if (::mkdir(existing.c_str(), 0700) != 0 && errno != EEXIST)
      report_failure("create the directory", existing);
    if (::fsync(open_directory(parent).get()) != 0)
      report_failure("sync", parent);
  }
}

class posix_directory : public directory {
public:
  posix_directory(std::string path, bool is_writable)
    : path_(std::move(path)), fd_(open_directory(path_)),
      is_writable_(is_writable) {
  }

  bool try_lock() {
    if (::flock(fd_.get(), (is_writable_ ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0)
      return true;
    if (errno != EWOULDBLOCK)
      report_failure("lock", path_);
    return false;
  }

  std::string path() const override {
    return path_;
  }

  std::vector<std::string> list() override {
    std::vector<std::string> names;
    std::error_code failure;
    for (const auto& item : fs::directory_iterator{path_, failure})
      names.push_back(item.path().filename());
    if (failure)
      report_failure("list", path_, failure.value());
    std::sort(names.begin(), names.end());
    return names;
  }

  std::unique_ptr<file> open(const std::string& name) override {
    return open_with(name, is_writable_ ? O_RDWR : O_RDONLY);
  }

  std::unique_ptr<file> create(const std::string& name) override {
    ALTHING_CHECK(is_writable_);
    return open_with(name, O_RDWR | O_CREAT | O_TRUNC);
  }

  void rename(const std::string& from, const std::string& to) override {
    ALTHING_CHECK(is_writable_);
    if (::renameat(fd_.get(), from.c_str(), fd_.get(), to.c_str()) != 0)
      report_failure("rename", path_of(from));
  }

  void remove(const std::string& name) override {
    ALTHING_CHECK(is_writable_);
    if (::unlinkat(fd_.get(), name.c_str(), 0) != 0)
      report_failure("remove", path_of(name));
  }

  void sync() override {
    if (::fsync(fd_.get()) != 0)
      report_failure("sync", path_);
  }

  void require(const std::string& name) override {
    struct stat own = {};
    struct stat named = {};
    if (::fstat(fd_.get(), &own) != 0
        || ::stat(absolute_path_.c_str(), &named) != 0
        || own.st_ino != named.st_ino || own.st_dev != named.st_dev
        || ::faccessat(fd_.get(), name.c_str(), F_OK, AT_EACCESS) != 0)
      report_gone(path_of(name));
  }

private:
  std::unique_ptr<file> open_with(const std::string& name, int flags) {
    descriptor fd{::openat(fd_.get(), name.c_str(), O_CLOEXEC | flags, 0600)};
    if (!fd)
      report_failure("open", path_of(name));
    return std::make_unique<posix_file>(std::move(fd), path_of(name));
  }

  std::string path_;
  /// The process may change its working directory.
  fs::path absolute_path_ = fs::absolute(path_);
  descriptor fd_;
  bool is_writable_;
};

} // namespace

std::shared_ptr<directory> open_posix_directory(const std::string& path) {
  create_durably(path);
  auto opened = std::make_shared<posix_directory>(path, true);
  if (!opened->try_lock())
    throw fatal_error{fmt::format(
      "the data directory {} is locked: another node is using it", path)};
  return opened;
}

directory_view view_posix_directory(const std::string& path) {
  auto opened = std::make_shared<posix_directory>(path, false);
  return {opened, !opened->try_lock()};
}

} // namespace althing::detail::storage
