#pragma once

#include "simulation/cluster/fleet.hpp"

namespace althing::simulator {

/// An operator who installs the new release on one voter after another, puts
/// the old one back now and then, and asks for the upgrade at any time. A node
/// whose highest level is 0 stands in for the old release.
class upgrader : public user {
public:
  upgrader(stage& run, fleet& processes);

  ~upgrader() override;

  std::string unfinished() const override;

private:
  void begin() override;
  void install(const std::string& name, cluster_level release);
  void ask_for_upgrade();
  void check_support();

  fleet& fleet_;
  bool is_asking_ = false;
  /// A request that was not clearly refused may take effect at any later time.
  bool is_in_doubt_ = false;
  /// The voters that have run the new release since the oldest request that can
  /// still take effect.
  std::set<std::string> supporters_;
};

} // namespace althing::simulator
