#pragma once

#include "althing/cli/latencies.hpp"

#include "connection.hpp"

namespace althing::probe {

struct timings {
  detail::cli::latencies took;
  timespan elapsed{};
  uint64_t errors = 0;
};

struct nodes {
  std::unique_ptr<connection> (*dial)(uint16_t port);
  /// One connection goes to each.
  std::vector<uint16_t> ports;
};

/// A closed loop over random keys. `create` instead makes each key once.
timings load(const nodes& to, operation kind, size_t in_flight,
             timespan duration);

/// When a write is first acknowledged by nodes that are starting.
clock::time_point first_write(const nodes& to);

/// From signalling the leader until a survivor acknowledges a write.
timespan fail_over(const nodes& survivors, pid_t leader, int signal);

/// Writes of one value over zeros, each with an `fdatasync`, on three threads
/// with a file each.
timings sync_to_disk(const std::string& directory, timespan duration);

/// Round trips of one value between two threads.
timings echo_on_loopback(timespan duration);

} // namespace althing::probe
