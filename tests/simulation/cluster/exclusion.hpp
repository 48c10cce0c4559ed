#pragma once

#include "althing/calls.hpp"
#include "althing/ids.hpp"

#include <map>
#include <string>
#include <vector>

namespace althing::simulator {

/// Checks that two holders of a lock, or two attempts at an instance, never act
/// at once within the margin that the design allows: clocks that are off by up
/// to 2%, and pauses of up to 4% of the TTL. Beyond it only fences must hold.
class exclusion {
public:
  static constexpr double max_drift = 0.02;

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

  void note_pause(const std::string& process, timespan from, timespan until);

  /// Some clock is beyond the margin until then.
  void note_drift(timespan until);

  /// Whether it has had no pause since then, and its clock was within the
  /// margin.
  bool was_undisturbed(const std::string& process, timespan since);

private:
  struct pause {
    timespan from;
    timespan until;
  };

  bool is_excused(const holder& late, timespan now);

  std::vector<holder> acting_;
  std::map<std::string, std::vector<pause>> pauses_;
  timespan drift_until_ = timespan::min();
};

} // namespace althing::simulator
