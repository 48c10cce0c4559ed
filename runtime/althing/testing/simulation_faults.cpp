// What a test can do to processes, the network, disks and clocks.

#include "althing/testing/simulation_state.hpp"

#include <fmt/ranges.h>

namespace althing::testing {

namespace {

template <class Conditions>
void check_delays(const Conditions& of) {
  if (of.least_delay < timespan::zero() || of.most_delay < of.least_delay
      || of.most_delay > std::chrono::hours{1})
    throw std::invalid_argument{
      "the delays must be from 0 to 1 h, with the least one first"};
}

double in_ms(timespan span) {
  return std::chrono::duration<double, std::milli>(span).count();
}

} // namespace

void simulation::stop(const std::string& name) {
  state_->note("stop {}", name);
  engine().parts(name)->begin_stop();
}

void simulation::kill(const std::string& name) {
  state_->note("kill {}", name);
  engine().kill(name);
}

void simulation::power_off(const std::string& name) {
  auto& machine = state_->machine(name);
  state_->note("power off {}", name);
  engine().network().power_off(name);
  engine().kill(name);
  machine.disk.lose_power(engine().random());
}

void simulation::pause(const std::string& name) {
  state_->note("pause {}", name);
  engine().set_paused(name, true);
}

void simulation::resume(const std::string& name) {
  state_->note("resume {}", name);
  engine().set_paused(name, false);
}

void simulation::partition(const std::vector<std::string>& group) {
  state_->note("cut off {}", fmt::join(group, ", "));
  for (const auto& name : group) {
    state_->machine(name);
    for (const auto& other : engine().names()) {
      if (std::find(group.begin(), group.end(), other) == group.end()) {
        engine().network().cut(name, other);
        engine().network().cut(other, name);
      }
    }
  }
}

void simulation::cut(const std::string& from, const std::string& to) {
  state_->machine(from);
  state_->machine(to);
  state_->note("cut {} -> {}", from, to);
  engine().network().cut(from, to);
}

void simulation::heal() {
  state_->note("heal the network");
  engine().network().heal();
}

void simulation::disconnect(const std::string& left, const std::string& right) {
  state_->machine(left);
  state_->machine(right);
  state_->note("disconnect {} and {}", left, right);
  engine().network().reset(left, right);
}

void simulation::set_network(const network_conditions& conditions) {
  check_delays(conditions);
  if (!(conditions.loss >= 0 && conditions.loss < 1))
    throw std::invalid_argument{"the loss must be from 0 to below 1"};
  state_->note("the network takes {:.3} to {:.3} ms, and loses {:.2}%",
               in_ms(conditions.least_delay), in_ms(conditions.most_delay),
               100 * conditions.loss);
  engine().network().conditions = conditions;
}

void simulation::set_disk(const std::string& name,
                          const disk_conditions& conditions) {
  check_delays(conditions);
  state_->machine(name).set_disk(conditions);
  if (conditions.is_full || conditions.is_hung)
    state_->note("the disk of {} is {}", name,
                 conditions.is_hung ? "hung" : "full");
  else
    state_->note("the disk of {} takes up to {:.3f} ms", name,
                 in_ms(conditions.most_delay));
}

void simulation::wipe_disk(const std::string& name) {
  if (is_running(name))
    throw std::invalid_argument{name + " is running, and uses its disk"};
  state_->machine(name).disk = {};
  state_->note("wipe the disk of {}", name);
}

void simulation::set_clock_rate(const std::string& name, double rate) {
  if (!(rate >= 0.01 && rate <= 100))
    throw std::invalid_argument{"the rate must be from 0.01 to 100"};
  state_->machine(name).set_clock_rate(rate);
  state_->note("the clock of {} runs at {:.4}", name, rate);
}

void simulation::shift_wall_clock(const std::string& name, timespan by) {
  auto& offset = state_->machine(name).wall_offset;
  if (std::chrono::abs(by) > max_clock_shift || offset + by < timespan::zero()
      || offset + by > std::chrono::years{200})
    throw std::invalid_argument{"a wall clock moves by at most ten years at a "
                                "time, and stays between 1970 and 2170"};
  offset += by;
  state_->note("the wall clock of {} moves by {:.3f} ms", name, in_ms(by));
}

} // namespace althing::testing
