#pragma once

#include "simulation/cluster/fleet.hpp"

namespace althing::simulator {

/// Does what the manual tells an operator to, amid all other faults: adds and
/// removes voters, and removes one whose disk is damaged. It flips the bits
/// itself, since only one voter at a time may lose its data.
class steward : public user {
public:
  steward(stage& run, fleet& processes);

  std::string unfinished() const override {
    return task_;
  }

private:
  void begin() override;
  void finish();
  void add();
  void await_promotion(const std::string& name);
  void remove(const std::string& name);
  void flip_a_bit(const std::string& name);
  void await_verdict(const std::string& name);

  fleet& fleet_;
  std::set<std::string> voters_;
  /// A removal in doubt may still arrive, and hit the next voter of that name.
  std::set<std::string> spent_names_;
  /// Empty between tasks.
  std::string task_;
};

} // namespace althing::simulator
