// The measuring half of compare.py. Each command prints one JSON object.
//
//   load     SYSTEM OPERATION IN_FLIGHT SECONDS PORT...
//   first    SYSTEM PORT...
//   failover SYSTEM kill|stop PID PORT...
//   disk     DIRECTORY
//   loopback

#include "measures.hpp"

#include <fmt/core.h>

#include <csignal>
#include <iostream>
#include <map>

namespace althing::probe {

namespace {

using words = std::vector<std::string>;

double in_ms(timespan span) {
  return std::chrono::duration<double, std::milli>{span}.count();
}

/// As `althing bench --json` does.
void print(const timings& result) {
  auto count = result.took.count();
  require(count > 0, "nothing has succeeded");
  fmt::print(R"({{"ops":{},"errors":{},"rate":{},"p50_ms":{},"p99_ms":{}}})"
             "\n",
             count, result.errors,
             static_cast<double>(count) / in_ms(result.elapsed) * 1'000,
             in_ms(result.took.quantile(0.5)),
             in_ms(result.took.quantile(0.99)));
}

nodes nodes_in(const words& given, size_t first_port) {
  const std::map<std::string, decltype(nodes::dial)> systems{
    {"althing", dial_althing},
    {"etcd", dial_etcd},
    {"zookeeper", dial_zookeeper}};
  nodes result{systems.at(given.at(1)), {}};
  for (auto at = first_port; at < given.size(); ++at)
    result.ports.push_back(static_cast<uint16_t>(std::stoi(given[at])));
  require(!result.ports.empty(), "a port is required");
  return result;
}

void run(const words& given) {
  const std::map<std::string, operation> operations{
    {"create", operation::create},
    {"write", operation::write},
    {"read", operation::read},
    {"sync_read", operation::sync_read}};
  const std::map<std::string, int> signals{{"kill", SIGKILL},
                                           {"stop", SIGSTOP}};
  const auto& command = given.at(0);
  if (command == "load")
    print(load(nodes_in(given, 5), operations.at(given.at(2)),
               std::stoul(given.at(3)),
               timespan{static_cast<int64_t>(std::stod(given.at(4)) * 1e9)}));
  else if (command == "first")
    fmt::print("{{\"monotonic_ms\":{}}}\n",
               in_ms(first_write(nodes_in(given, 2)).time_since_epoch()));
  else if (command == "failover")
    fmt::print("{{\"ms\":{}}}\n",
               in_ms(fail_over(nodes_in(given, 4), std::stoi(given.at(3)),
                               signals.at(given.at(2)))));
  else if (command == "disk")
    print(sync_to_disk(given.at(1), 1s));
  else if (command == "loopback")
    print(echo_on_loopback(1s));
  else
    require(false, "there is no such command");
}

} // namespace

} // namespace althing::probe

int main(int argc, char** argv) try {
  althing::probe::run({argv + 1, argv + argc});
} catch (const std::exception& failure) {
  std::cerr << "probe: " << failure.what() << '\n';
  return 1;
}
