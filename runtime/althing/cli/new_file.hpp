#pragma once

#include "althing/system/descriptor.hpp"

#include <string>

namespace althing::detail::cli {

/// A file that appears whole and durable, or not at all. A failure is a
/// `command_error`.
class new_file {
public:
  /// Unless it is public, only its owner can read it, from the first byte on.
  new_file(std::string path, bool is_public);

  new_file(const new_file&) = delete;
  new_file& operator=(const new_file&) = delete;

  ~new_file();

  void write(std::string_view bytes);

  /// Replaces any file of that name.
  void publish();

private:
  [[noreturn]] void fail() const;

  std::string path_;
  /// Empty once it is published.
  std::string temporary_;
  descriptor file_;
};

} // namespace althing::detail::cli
