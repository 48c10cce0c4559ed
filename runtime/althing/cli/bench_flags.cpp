// The flags of `althing bench`.

#include "althing/cli/connected_commands.hpp"
#include "althing/detail/names.hpp"

#include <fmt/format.h>

namespace althing::detail::cli {

namespace {

class bench_flags {
public:
  explicit bench_flags(connected_commands& commands) : commands_(commands) {
    auto* group = commands.add_group("bench", "Measure a cluster");
    add(group, "write", "Put random keys", load::write);
    add(group, "read", "Put each key once, then get random ones", load::read);
    add(group, "entity", "Add to random counters, on nodes with --demo",
        load::entity);
  }

private:
  using load = bench_command::load;

  /// What a client would refuse as overload anyway.
  static constexpr uint64_t max_in_flight = 65'536;
  static constexpr uint64_t max_connections = 1'024;
  static constexpr uint64_t max_keys = 1'000'000'000;
  static constexpr uint64_t max_bytes_in_flight = limits::gib;

  static void add_bounded(CLI::App& to, const std::string& flag,
                          const std::string& help, uint64_t most,
                          const std::function<void(uint64_t)>& take) {
    add_text(to, flag, "N", help, [flag, most, take](const auto& text) {
      auto count = parse_count(flag, text);
      if (count < 1 || count > most)
        refuse_usage(fmt::format("{} must be from 1 to {}", flag, most));
      take(count);
    });
  }

  void add(CLI::App* group, const std::string& name, const std::string& help,
           load kind) {
    auto& command = commands_.add(
      name, help, [this, kind] { return start(kind); }, group);
    add_bounded(command, "--in-flight", "Over all connections (256)",
                max_in_flight, [this](auto x) { wanted_.in_flight = x; });
    add_bounded(command, "--connections", "Spread over the endpoints (8)",
                max_connections, [this](auto x) { wanted_.connections = x; });
    add_bounded(command, "--keys", "How many to draw from (1000)", max_keys,
                [this](auto x) { wanted_.keys = x; });
    add_text(command, "--seconds", "S", "For how long (10)",
             [this](const auto& text) { wanted_.duration = seconds_in(text); });
    add_text(command, "--value-size", "SIZE",
             kind == load::entity ? "Of padding in each state (0)"
                                  : "Of each value (256)",
             [this](const auto& text) {
               value_bytes_ = parse_size("--value-size", text);
             });
    command
      .add_option("--prefix", wanted_.prefix,
                  "The keys are PREFIX/1 and so on, and are left in place")
      ->type_name("KEY")
      ->capture_default_str();
  }

  static timespan seconds_in(const std::string& text) {
    double seconds = 0;
    if (!CLI::detail::lexical_cast(text, seconds) || !(seconds >= 0.001)
        || seconds > 604'800)
      refuse_usage("--seconds must be a number from 0.001 to 604800");
    return std::chrono::ceil<timespan>(std::chrono::duration<double>{seconds});
  }

  int start(load kind) {
    wanted_.value_bytes
      = value_bytes_.value_or(kind == load::entity ? 0 : wanted_.value_bytes);
    if (wanted_.value_bytes > limits::value_bytes)
      refuse_usage("--value-size must be at most 1MiB");
    if (wanted_.value_bytes * wanted_.in_flight > max_bytes_in_flight)
      refuse_usage("--value-size times --in-flight must be at most 1GiB");
    if (wanted_.prefix.ends_with('/'))
      wanted_.prefix.pop_back();
    if (auto refused = check_key(wanted_.prefix + "/1"))
      refuse_usage(fmt::format("--prefix {}", *refused));
    wanted_.connections = std::min(wanted_.connections, wanted_.in_flight);
    wanted_.flags = commands_.flags;
    wanted_.kind = kind;
    run(wanted_);
    return 0;
  }

  connected_commands& commands_;
  bench_command wanted_;
  std::optional<size_t> value_bytes_;
};

} // namespace

std::shared_ptr<void> add_bench_commands(connected_commands& commands) {
  return std::make_shared<bench_flags>(commands);
}

} // namespace althing::detail::cli
