#pragma once

#include "althing/ids.hpp"

#include "simulation/cluster/disturbances.hpp"

namespace althing::simulator {

/// Checks that two holders of a lock, or two attempts at an instance, never act
/// at once within the margin that the design allows: clocks that are off by up
/// to 2%, and pauses of up to 4% of the TTL. Beyond it only fences must hold.
class exclusion {
public:
  explicit exclusion(disturbances& excuses) : excuses_(excuses) {
  }

  struct holder {
    std::string lock;
    std::string process;
    revision token;
    timespan ttl;
    bool is_shared = false;
  };

  /// Returns whether it overlaps another with an excuse. Throws without one.
  bool begin(const holder& next, timespan now);

  void end(const std::string& lock, revision token);

  const std::vector<holder>& acting() const {
    return acting_;
  }

  void end_all_of(const std::string& process);

private:
  bool is_excused(const holder& late, timespan now);

  disturbances& excuses_;
  std::vector<holder> acting_;
};

} // namespace althing::simulator
