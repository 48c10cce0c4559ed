#include "althing/sharding/shard_planner.hpp"

namespace althing::detail {

namespace {

/// A moved shard starts with a cold cache, so few move at a time.
constexpr size_t drained_per_step = 32;
constexpr size_t balanced_per_step = 8;

struct shard_holder {
  session_id session;
  standing state = standing::welcome;
  /// With those on their way to it.
  size_t load = 0;
  /// Those that are not being handed over already.
  std::vector<uint32_t> movable{};
};

class shard_plan {
public:
  shard_plan(const type_entry& entry, const standing_of& judge) {
    std::map<session_id, size_t> places;
    // Ties then go to different members for different types.
    std::map<uint64_t, session_id> shuffled;
    for (const auto& [session, host] : entry.hosts)
      shuffled[draw(entry.type.id(), session.value)] = session;
    for (const auto& [rank, session] : shuffled) {
      places[session] = holders_.size();
      holders_.push_back({session, judge(session, entry.hosts.at(session))});
    }
    for (uint32_t index = 0; index < entry.type.shard_count(); ++index) {
      auto owner = places.find(session_id{entry.shard(index).owner()});
      auto heir = places.find(session_id{entry.shard(index).successor()});
      if (owner == places.end()) {
        orphans_.push_back(index);
      } else if (heir != places.end()) {
        ++holders_[heir->second].load;
      } else {
        ++holders_[owner->second].load;
        holders_[owner->second].movable.push_back(index);
      }
    }
  }

  /// An owner that is not welcome is better than none.
  void place_orphans() {
    for (auto index : orphans_)
      if (auto* heir = lightest(standing::leaving))
        give(index, *heir);
  }

  void empty(standing which, standing worst_heir, size_t limit) {
    for (auto& holder : holders_) {
      for (; holder.state == which && !holder.movable.empty() && limit > 0
             && lightest(worst_heir) != nullptr;
           --limit)
        move_one(holder, *lightest(worst_heir));
    }
  }

  void balance() {
    auto* heir = lightest(standing::welcome);
    while (heir != nullptr && moves.size() < balanced_per_step) {
      shard_holder* heaviest = heir;
      for (auto& holder : holders_)
        if (holder.state <= standing::on_probation && !holder.movable.empty()
            && holder.load > heaviest->load)
          heaviest = &holder;
      if (heaviest->load <= heir->load + 1)
        return;
      move_one(*heaviest, *heir);
      heir = lightest(standing::welcome);
    }
  }

  std::vector<std::pair<uint32_t, session_id>> moves;

private:
  /// Among those with the best standing. Null if that is below `worst`.
  shard_holder* lightest(standing worst) {
    auto best = std::ranges::min_element(holders_, {}, [](const auto& x) {
      return std::pair{x.state, x.load};
    });
    return best != holders_.end() && best->state <= worst ? &*best : nullptr;
  }

  void move_one(shard_holder& from, shard_holder& to) {
    give(from.movable.back(), to);
    from.movable.pop_back();
    --from.load;
  }

  void give(uint32_t shard, shard_holder& to) {
    moves.emplace_back(shard, to.session);
    ++to.load;
  }

  std::vector<shard_holder> holders_;
  std::vector<uint32_t> orphans_;
};

} // namespace

std::vector<std::pair<uint32_t, session_id>>
plan_shards(const type_entry& entry, const standing_of& judge) {
  shard_plan plan{entry, judge};
  plan.place_orphans();
  // Nothing fences a plain actor, so its shard waits for the member to expire.
  if (entry.is_durable())
    plan.empty(standing::suspect, standing::leaving, limits::shards);
  plan.empty(standing::leaving, standing::on_probation, drained_per_step);
  plan.balance();
  return std::move(plan.moves);
}

} // namespace althing::detail
