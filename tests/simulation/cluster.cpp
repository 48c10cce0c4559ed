#include "simulation/cluster.hpp"

#include "simulation/voter.hpp"

namespace althing::detail::simulation {

namespace {

class cluster : private network {
public:
  cluster(size_t voters, uint64_t seed) : world_(seed) {
    raft::settings settings;
    for (size_t number = 0; number < voters; ++number)
      settings.voters.emplace_back(1, static_cast<char>('a' + number));
    names_ = settings.voters;
    if (chance().one_in(4))
      names_.push_back(settings.learners.emplace_back("learner"));
    settings.disk_timeout = 600ms;
    settings.append_weight = 1 + chance().below(2000);
    settings.window_weight = 1 + chance().below(8000);
    settings.write_weight = 1 + chance().below(4000);
    journal_tuning tuning;
    tuning.snapshot_after_entries = 5 + chance().below(40);
    tuning.snapshot_after_weight = 2000 + chance().below(20'000);
    tuning.retained_weight = chance().below(2000);
    tuning.apply_window_weight = 1 + chance().below(4000);
    tuning.segment_size = 1024 + chance().below(8000);
    network& self = *this;
    for (const auto& name : names_) {
      settings.self = name;
      voters_.try_emplace(name, settings, tuning, world_, self, ledger_);
    }
  }

  outcome run() {
    call();
    for (auto end = world_.now() + 8s; world_.now() < end;) {
      world_.run_for(chance().between(1ms, 400ms));
      disturb();
    }
    heal();
    // Long enough for pauses, restarts and slow disk tasks to end.
    world_.run_for(2s);
    expect_progress();
    for (auto& [name, each] : voters_)
      each.crash(true);
    expect_progress();
    world_.seen["commits"] = ledger_.committed().value;
    return {mix(world_.trace, ledger_.digest_at(ledger_.committed())),
            world_.seen};
  }

private:
  althing::testing::seeded_random& chance() {
    return world_.chance;
  }

  const std::string& any_name() {
    return names_[chance().below(names_.size())];
  }

  /// Faults that hit a leader are the likeliest to find a bug.
  const std::string& victim() {
    if (chance().one_in(2))
      for (const auto& [name, each] : voters_)
        if (each.is_leader())
          return name;
    return any_name();
  }

  void carry(const std::string& from, raft::envelope sent) override {
    world_.trace = mix(world_.trace, sent.message.SerializeAsString());
    if (cut_.contains({from, sent.to}) || (noise_ && chance().one_in(noise_))) {
      ++world_.seen["lost messages"];
      return;
    }
    auto copies = noise_ && chance().one_in(noise_) ? 2 : 1;
    world_.seen["duplicates"] += copies == 2 ? 1 : 0;
    for (; copies > 0; --copies) {
      auto is_late = noise_ && chance().one_in(noise_);
      world_.seen["late messages"] += is_late ? 1 : 0;
      world_.within(100us, is_late ? 900ms : 2ms, [this, from, sent] {
        voters_.at(sent.to).receive(from, sent.message);
      });
    }
  }

  void reset_links_of(const std::string& name) override {
    ++world_.seen["resets"];
    for (const auto& other : names_) {
      if (other == name)
        continue;
      world_.within(0ms, 3ms, [this, name, other] {
        voters_.at(other).link_lost(name);
        voters_.at(name).link_lost(other);
      });
    }
  }

  /// Some entries span sectors, and some hold sectors of zeros.
  payload next_entry() {
    auto bytes = std::to_string(++entries_);
    if (chance().one_in(4))
      bytes.append(chance().below(1500), chance().one_in(3) ? '\0' : 'x');
    return make_payload(std::move(bytes));
  }

  void call() {
    for (auto& [name, each] : voters_) {
      if (!each.is_leader() && !chance().one_in(10))
        continue;
      for (auto count = is_writing_ ? chance().below(3) : 0; count > 0; --count)
        each.append(next_entry());
      if (chance().one_in(3))
        each.confirm();
    }
    world_.within(0ms, 40ms, [this] { call(); });
  }

  void partition() {
    std::set<std::string> side{victim()};
    if (chance().one_in(2))
      side.insert(any_name());
    auto direction = chance().below(3);
    ++world_.seen[direction == 0 ? "partitions" : "one-way partitions"];
    cut_.clear();
    for (const auto& inside : side) {
      for (const auto& outside : names_) {
        if (!side.contains(outside) && direction != 1)
          cut_.emplace(inside, outside);
        if (!side.contains(outside) && direction != 2)
          cut_.emplace(outside, inside);
      }
    }
  }

  void disturb() {
    const auto& name = victim();
    auto& target = voters_.at(name);
    switch (chance().below(14)) {
      case 0:
      case 1:
        partition();
        break;
      case 2:
        noise_ = chance().one_in(2) ? 0 : 4 + chance().below(30);
        break;
      case 3:
        reset_links_of(name);
        break;
      case 4:
        target.pause(chance().between(10ms, 900ms));
        break;
      case 5:
        ++world_.seen["slow disks"];
        target.slow_disk(chance().one_in(3) ? 1200ms : 80ms,
                         chance().between(50ms, 900ms));
        break;
      case 6:
        target.crash(chance().one_in(2));
        break;
      case 7:
      case 8:
        target.doom_disk();
        break;
      case 9:
        target.hand_over(chance().one_in(2) ? any_name() : std::string{});
        break;
      case 10:
        if (chance().one_in(3))
          black_out();
        break;
      default:
        cut_.clear();
    }
  }

  void black_out() {
    ++world_.seen["blackouts"];
    for (auto& [name, each] : voters_)
      each.crash(true);
  }

  void heal() {
    cut_.clear();
    noise_ = 0;
    for (auto& [name, each] : voters_)
      each.heal();
  }

  template <class Condition>
  void await(Condition holds, const char* promise) {
    for (auto end = world_.now() + 5s; !holds(); world_.run_for(20ms))
      require(world_.now() < end, promise);
  }

  void expect_progress() {
    is_writing_ = true;
    auto goal = log_index{ledger_.committed().value + 5};
    await([&] { return ledger_.committed() >= goal; },
          "a healed cluster commits");
    auto confirms = world_.seen["confirms"];
    await([&] { return world_.seen["confirms"] > confirms; },
          "a healed cluster confirms");
    is_writing_ = false;
    auto is_level = [this](const auto& each) {
      return each.second.applied() == ledger_.committed();
    };
    await([&] { return std::all_of(voters_.begin(), voters_.end(), is_level); },
          "every replica catches up");
  }

  world world_;
  ledger ledger_;
  std::vector<std::string> names_;
  std::map<std::string, voter> voters_;
  std::set<std::pair<std::string, std::string>> cut_;
  /// One message in so many is lost, one doubled and one late. 0 means none.
  uint64_t noise_ = 20;
  bool is_writing_ = true;
  uint64_t entries_ = 0;
};

} // namespace

outcome simulate(size_t voters, uint64_t seed) {
  return cluster{voters, seed}.run();
}

} // namespace althing::detail::simulation
