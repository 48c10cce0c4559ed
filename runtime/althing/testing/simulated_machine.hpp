#pragma once

#include "althing/host/platform.hpp"
#include "althing/testing/memory_disk.hpp"
#include "althing/testing/network.hpp"

namespace althing::testing {

/// The clock, disk and sockets of one node or client, across its restarts.
class simulated_machine : public detail::platform {
public:
  simulated_machine(std::string name, shim::manual_system& system,
                    seeded_random& random, network& net)
    : name_(std::move(name)), system_(system), random_(random), network_(net) {
  }

  memory_disk disk;

  /// While set, no disk work completes.
  bool is_disk_hung = false;

  /// Counts for `boot_time` only, as if the machine had been suspended.
  timespan time_asleep{};

  /// Cuts the running process off from everything, without a word.
  void unplug();

  caf::actor_system& system() override {
    return system_.get();
  }

  std::shared_ptr<detail::environment> make_environment() override;

  std::shared_ptr<detail::storage::directory>
  open_directory(const std::string& path) override;

  bool is_exposed(const detail::host_port&) override {
    return false;
  }

  detail::host_port listen(const detail::host_port& address) override;

  detail::blocking_actor spawn_executor() override;

  std::vector<caf::actor>
  spawn_transport(detail::actor_setup setup,
                  const detail::transport_plan& plan) override;

private:
  class clock;
  class executor;
  class transport;

  std::string name_;
  shim::manual_system& system_;
  seeded_random& random_;
  network& network_;
  std::string address_;
  /// Actors of an earlier process are ignored.
  uint64_t process_ = 0;
};

} // namespace althing::testing
