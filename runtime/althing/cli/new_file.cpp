#include "althing/cli/new_file.hpp"

#include "althing/cli/exit_status.hpp"

#include <filesystem>

#include <fcntl.h>
#include <sys/stat.h>

namespace althing::detail::cli {

new_file::new_file(std::string path, bool is_public)
  : path_(std::move(path)), temporary_(path_ + ".XXXXXX") {
  // Renaming would put a file in the place of a device or a pipe.
  if (struct stat status = {};
      ::stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    throw command_error{exit_status::refused,
                        "cannot write " + path_ + ": it is not a regular file"};
  file_ = descriptor{::mkostemp(temporary_.data(), O_CLOEXEC)};
  if (!file_)
    fail();
  if (is_public)
    ::fchmod(file_.get(), S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
}

new_file::~new_file() {
  if (!temporary_.empty())
    ::unlink(temporary_.c_str());
}

void new_file::write(std::string_view bytes) {
  while (!bytes.empty()) {
    auto count = ::write(file_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR)
      fail();
    bytes.remove_prefix(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  }
}

void new_file::publish() {
  if (::fsync(file_.get()) != 0
      || ::rename(temporary_.c_str(), path_.c_str()) != 0)
    fail();
  temporary_.clear();
  descriptor parent{
    ::open(std::filesystem::absolute(path_).parent_path().c_str(),
           O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!parent || ::fsync(parent.get()) != 0)
    fail();
}

void new_file::fail() const {
  throw command_error{exit_status::refused,
                      "cannot write " + path_ + ": " + errno_text()};
}

} // namespace althing::detail::cli
