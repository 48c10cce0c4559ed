// A flow of least cost, one instance at a time. A step may be a chain, such as
// from a to b and another kind from b to c, and may undo an earlier move.

#include "althing/jobs/balance.hpp"

#include <cstdint>
#include <optional>
#include <utility>

namespace althing::detail {

namespace {

/// The cheapest known way to hand a member one more instance.
struct way {
  size_t source = 0;
  size_t source_load = 0;
  int64_t moves = 0;
  /// The last hop: a share, and two positions in it.
  std::optional<size_t> kind{};
  size_t from = 0;
  size_t to = 0;

  /// Evenness comes first.
  bool beats(const way& other) const {
    return source_load != other.source_load ? source_load > other.source_load
                                            : moves < other.moves;
  }
};

class balancer {
public:
  balancer(std::vector<size_t> loads, const std::vector<share>& before)
    : loads_(std::move(loads)), before_(before), after_(before) {
  }

  bool step() {
    ways_.clear();
    for (size_t member = 0; member < loads_.size(); ++member)
      ways_.push_back({member, loads_[member]});
    auto has_improved = true;
    for (size_t round = 0; has_improved && round < loads_.size(); ++round) {
      has_improved = false;
      for (size_t kind = 0; kind < after_.size(); ++kind)
        has_improved = relax(kind) || has_improved;
    }
    auto target = best_target();
    if (target)
      take_way_to(*target);
    return target.has_value();
  }

  std::vector<share> take_result() {
    return std::move(after_);
  }

private:
  bool relax(size_t kind) {
    const auto& now = after_[kind];
    std::optional<way> best;
    for (size_t at = 0; at < now.size(); ++at) {
      auto out = ways_[now[at].member];
      // An instance that only just came here is moved already.
      out.moves += now[at].count > before_[kind][at].count ? 0 : 1;
      out.kind = kind;
      out.from = at;
      if (now[at].count > 0 && (!best || out.beats(*best)))
        best = out;
    }
    auto has_improved = false;
    for (size_t at = 0; best && at < now.size(); ++at) {
      auto in = *best;
      in.moves -= now[at].count < before_[kind][at].count ? 1 : 0;
      in.to = at;
      if (at != in.from && in.beats(ways_[now[at].member])) {
        ways_[now[at].member] = in;
        has_improved = true;
      }
    }
    return has_improved;
  }

  std::optional<size_t> best_target() const {
    auto merit = [this](size_t member) {
      return std::pair{ways_[member].source_load - loads_[member],
                       -ways_[member].moves};
    };
    // A step between loads that differ by one pays only if it saves moves.
    constexpr std::pair<size_t, int64_t> break_even{1, 0};
    std::optional<size_t> best;
    for (size_t member = 0; member < loads_.size(); ++member)
      if (merit(member) > break_even && (!best || merit(member) > merit(*best)))
        best = member;
    return best;
  }

  void take_way_to(size_t member) {
    ++loads_[member];
    for (size_t hops = 0; ways_[member].kind && hops < loads_.size(); ++hops) {
      const auto& hop = ways_[member];
      auto& now = after_[*hop.kind];
      ++now[hop.to].count;
      --now[hop.from].count;
      member = now[hop.from].member;
    }
    --loads_[member];
  }

  std::vector<size_t> loads_;
  const std::vector<share>& before_;
  std::vector<share> after_;
  std::vector<way> ways_;
};

} // namespace

std::vector<share> even_out(std::vector<size_t> loads,
                            const std::vector<share>& before,
                            size_t max_steps) {
  // The caller has other things to do, and can go on from the result.
  constexpr size_t max_work = 4'000'000;
  auto work_per_step = loads.size() + 1;
  for (const auto& each : before)
    work_per_step += each.size();
  balancer flow{std::move(loads), before};
  size_t steps = 0;
  while (steps < max_steps && steps * work_per_step < max_work && flow.step())
    ++steps;
  return flow.take_result();
}

} // namespace althing::detail
