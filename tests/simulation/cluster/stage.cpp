#include "simulation/cluster/stage.hpp"

#include <ostream>

namespace althing::simulator {

stage::stage(uint64_t seed, const focus& wanted, coverage& counts,
             std::ostream* trace)
  : reached(counts), world(seed), plan(random(), wanted),
    reference(plan.registry, history, counts), trace_(trace) {
  testing::engine::of(world).tuning = {plan.registry, plan.journal};
  testing::engine::of(world).on_log = [this](std::string_view line) {
    if (trace_ != nullptr)
      *trace_ << line;
    if (on_log)
      on_log(line);
  };
  if (trace_ != nullptr)
    *trace_ << plan.text() << '\n';
}

stage::~stage() {
  testing::engine::of(world).on_log = nullptr;
}

void stage::after(timespan delay, std::function<void()> action) {
  agenda_.emplace(now() + delay, std::move(action));
}

void stage::run_until(timespan end) {
  for (;;) {
    if (failure_)
      throw std::runtime_error{*failure_};
    auto next = agenda_.empty() ? end : std::min(end, agenda_.begin()->first);
    if (next > now())
      world.run_until(
        [this, next] {
          return failure_
                 || (!agenda_.empty() && agenda_.begin()->first < next);
        },
        next - now());
    else if (now() < end)
      agenda_.extract(agenda_.begin()).mapped()();
    else
      return;
  }
}

void stage::guard(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& broken) {
    fail(broken);
  }
}

void stage::fail(const std::exception& broken) {
  if (!failure_)
    failure_ = broken.what();
}

void stage::write_trace(const std::string& who, const std::string& text) {
  *trace_ << fmt::format("{:>10} [{}] {}\n", checks::to_string(now()), who,
                         text);
}

} // namespace althing::simulator
