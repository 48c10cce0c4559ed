// Measures a cluster through the public client library.

#include "althing/cli/closed_loop.hpp"
#include "althing/cli/commands.hpp"
#include "althing/cli/runtime_host.hpp"
#include "althing/cli/signals.hpp"
#include "althing/cli/text_output.hpp"
#include "althing/demo/counter.pb.h"
#include "althing/detail/caf_error.hpp"
#include "althing/system/sockets.hpp"

#include <fmt/format.h>

#include <iostream>

namespace althing::detail::cli {

namespace {

using seconds_as_real = std::chrono::duration<double>;

class benchmark {
public:
  explicit benchmark(const bench_command& command)
    : command_(command), flags_(command.flags) {
    // Incompressible, and the same in each run.
    std::mt19937 random{1};
    value_.resize(command.value_bytes);
    for (auto& each : value_)
      each = static_cast<char>(random());
    // Each connection starts at another node, and can move to any.
    auto endpoints = flags_.endpoints;
    for (size_t each = 0; each < command.connections; ++each) {
      connections_.push_back(
        host_.connect({.endpoints = endpoints, .tls = flags_.tls}));
      std::rotate(endpoints.begin(), endpoints.begin() + 1, endpoints.end());
    }
    for (const auto& each : connections_)
      if (auto connected = each.wait_for_connection(flags_.timeout); !connected)
        fail(connected.error());
  }

  void write() {
    measure<put_request>(
      [this](std::minstd_rand& random) { return put_of(draw_key(random)); },
      nullptr);
  }

  void read() {
    write_each_key();
    measure<get_request>(
      [this](std::minstd_rand& random) {
        return get_request{.key = name_of_key(draw_key(random)),
                           .options = {flags_.timeout}};
      },
      [this](const entry& found) { return found.value == value_; });
  }

  void add_to_counters() {
    demo::Add add;
    add.set_amount(1);
    if (!value_.empty())
      add.set_padding(value_);
    measure<call_entity_request>(
      [this, name = add.GetTypeName(),
       body = add.SerializeAsString()](std::minstd_rand& random) {
        return call_entity_request{.type = "counter",
                                   .id = name_of_key(draw_key(random)),
                                   .message = name,
                                   .body = body,
                                   .options = {flags_.timeout}};
      },
      nullptr);
  }

private:
  [[noreturn]] void fail(const caf::error& reason) const {
    throw refusal_error(flags_, from_caf_error(reason));
  }

  uint64_t draw_key(std::minstd_rand& random) const {
    return std::uniform_int_distribution<uint64_t>{1, command_.keys}(random);
  }

  std::string name_of_key(uint64_t number) const {
    return command_.prefix + '/' + std::to_string(number);
  }

  put_request put_of(uint64_t number) const {
    return {
      .key = name_of_key(number), .value = value_, .options = {flags_.timeout}};
  }

  void write_each_key() {
    std::atomic<uint64_t> taken = 0;
    closed_loop<put_request> loop{
      connections_, command_.in_flight,
      [this, &taken](std::minstd_rand&) -> std::optional<put_request> {
        if (auto number = ++taken; number <= command_.keys)
          return put_of(number);
        return std::nullopt;
      }};
    while (!loop.wait_for(20ms) && !loop.has_failures())
      if (signals_.wait_for({}) > 0)
        throw command_error{exit_status::refused,
                            "stopped before all keys were written"};
    if (auto tally = loop.finish(); tally.errors > 0)
      fail(tally.first_error);
  }

  template <class Request>
  void measure(typename closed_loop<Request>::source next,
               typename closed_loop<Request>::judge is_right) {
    auto began = std::chrono::steady_clock::now();
    auto elapsed = [began] { return std::chrono::steady_clock::now() - began; };
    closed_loop<Request> loop{connections_, command_.in_flight, std::move(next),
                              std::move(is_right)};
    // The wait also ends when the process is continued after a pause.
    for (auto left = command_.duration; left > timespan::zero();
         left = command_.duration - elapsed())
      if (signals_.wait_for(left) > 0)
        break;
    auto tally = loop.finish();
    report(tally.took, tally.errors, elapsed());
    if (tally.first_error && tally.took.count() == 0)
      fail(tally.first_error);
    if (tally.first_error)
      std::cerr << "althing: the first error was "
                << describe(tally.first_error) << '\n';
  }

  void report(const latencies& took, uint64_t errors,
              seconds_as_real elapsed) const {
    auto rate = static_cast<double>(took.count()) / elapsed.count();
    auto ms = [&took](double share) {
      return std::round(seconds_as_real{took.quantile(share)}.count() * 1e6)
             / 1e3;
    };
    constexpr std::array nouns{"writes", "reads", "turns"};
    if (flags_.as_json)
      print(http::to_line({{"ops", took.count()},
                           {"errors", errors},
                           {"rate", std::round(rate * 10) / 10},
                           {"p50_ms", ms(0.5)},
                           {"p99_ms", ms(0.99)}}));
    else
      print(fmt::format("{} {} in {:.1f} s: {:.0f} a second, p50 {:.3f} ms, "
                        "p99 {:.3f} ms, {} errors\n",
                        took.count(),
                        nouns.at(static_cast<size_t>(command_.kind)),
                        elapsed.count(), rate, ms(0.5), ms(0.99), errors));
  }

  const bench_command& command_;
  const connection_flags& flags_;
  std::string value_;
  signal_set signals_{SIGINT, SIGTERM, SIGHUP};
  runtime_host host_;
  std::vector<client> connections_;
};

} // namespace

void run(const bench_command& command) {
  allow_all_descriptors();
  benchmark connected{command};
  if (command.kind == bench_command::load::entity)
    connected.add_to_counters();
  else if (command.kind == bench_command::load::read)
    connected.read();
  else
    connected.write();
}

} // namespace althing::detail::cli
