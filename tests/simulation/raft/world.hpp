#pragma once

#include "althing/detail/environment.hpp"
#include "althing/testing/seeded_random.hpp"

#include <functional>
#include <map>
#include <stdexcept>
#include <string>

namespace althing::detail::simulation {

/// How often each noteworthy thing happened.
using tally = std::map<std::string, uint64_t>;

/// Not a `fatal_error`, so that no voter takes it for its own failure.
inline void require(bool holds, const char* promise) {
  if (!holds)
    throw std::logic_error{std::string{"broken promise: "} + promise};
}

inline uint64_t mix(uint64_t digest, uint64_t value) {
  return (digest ^ value ^ (digest >> 29)) * 0x9E3779B97F4A7C15 + 1;
}

inline uint64_t mix(uint64_t digest, const std::string& bytes) {
  return mix(digest, std::hash<std::string>{}(bytes));
}

/// Virtual time and chance. All that happens follows from the seed.
class world : public environment {
public:
  explicit world(uint64_t seed) : chance(seed) {
  }

  instant now() override {
    return now_;
  }

  uint64_t random() override {
    return chance.next();
  }

  /// Events of one instant run in the order of these calls.
  void at(instant when, std::function<void()> event) {
    events_.emplace(std::max(when, now_), std::move(event));
  }

  void within(timespan least, timespan most, std::function<void()> event) {
    at(now_ + chance.between(least, most), std::move(event));
  }

  void run_for(timespan span) {
    constexpr size_t max_events = 2'000'000;
    auto end = now_ + span;
    for (size_t count = 0; !events_.empty() && events_.begin()->first <= end;
         ++count) {
      require(count < max_events, "time passes");
      auto next = events_.extract(events_.begin());
      now_ = next.key();
      trace
        = mix(trace, static_cast<uint64_t>(now_.time_since_epoch().count()));
      next.mapped()();
    }
    now_ = end;
  }

  althing::testing::seeded_random chance;
  tally seen;
  /// A digest of every event's time and every message.
  uint64_t trace = 0;

private:
  instant now_{1h};
  std::multimap<instant, std::function<void()>> events_;
};

} // namespace althing::detail::simulation
