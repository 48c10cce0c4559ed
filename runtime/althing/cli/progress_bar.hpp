#pragma once

#include "althing/limits.hpp"

#include <fmt/format.h>

#include <iostream>
#include <utility>

#include <unistd.h>

namespace althing::detail::cli {

/// On standard error, if that is a terminal.
class progress_bar {
public:
  progress_bar() = default;

  progress_bar(const progress_bar&) = delete;
  progress_bar& operator=(const progress_bar&) = delete;

  ~progress_bar() {
    if (!shown_.empty())
      std::cerr << '\n';
  }

  void show(double progress, uint64_t bytes) {
    constexpr size_t width = 40;
    auto filled = std::min(static_cast<size_t>(progress * width), width);
    auto line = fmt::format("\r[{:{}}] {:3.0f}%  {:.1f} MiB",
                            std::string(filled, '#'), width, 100 * progress,
                            static_cast<double>(bytes) / limits::mib);
    if (::isatty(STDERR_FILENO) != 0 && std::exchange(shown_, line) != line)
      std::cerr << line << std::flush;
  }

private:
  std::string shown_;
};

} // namespace althing::detail::cli
