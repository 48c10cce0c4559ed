#pragma once

#include "althing/detail/check.hpp"
#include "althing/detail/environment.hpp"
#include "althing/system/descriptor.hpp"
#include "althing/system/wall_clock.hpp"

#include <ctime>

#include <sys/random.h>

namespace althing::detail {

class system_environment : public environment {
public:
  instant now() override {
    return std::chrono::steady_clock::now();
  }

  instant boot_time() override {
    timespec time = {};
    ::clock_gettime(CLOCK_BOOTTIME, &time);
    return instant{std::chrono::seconds{time.tv_sec} + timespan{time.tv_nsec}};
  }

  wall_time wall_now() override {
    return wall_time{wall_clock_us()};
  }

  uint64_t random() override {
    uint64_t value = 0;
    while (::getrandom(&value, sizeof(value), 0) != sizeof(value))
      if (errno != EINTR)
        throw fatal_error{"cannot get random numbers: " + errno_text()};
    return value;
  }
};

} // namespace althing::detail
