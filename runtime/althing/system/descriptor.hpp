#pragma once

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include <unistd.h>

namespace althing::detail {

/// Owns a file descriptor.
class descriptor {
public:
  explicit descriptor(int fd = -1) : fd_(fd) {
  }

  descriptor(descriptor&& other) noexcept : fd_(other.release()) {
  }

  descriptor& operator=(descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }

  descriptor(const descriptor&) = delete;
  descriptor& operator=(const descriptor&) = delete;

  ~descriptor() {
    if (fd_ >= 0)
      ::close(fd_);
  }

  explicit operator bool() const {
    return fd_ >= 0;
  }

  int get() const {
    return fd_;
  }

  int release() {
    return std::exchange(fd_, -1);
  }

private:
  int fd_;
};

inline std::string errno_text(int code = errno) {
  return std::generic_category().message(code);
}

} // namespace althing::detail
