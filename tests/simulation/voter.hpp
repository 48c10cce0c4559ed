#pragma once

#include "althing/journal/raft_journal.hpp"
#include "althing/testing/memory_disk.hpp"

#include "simulation/fake_registry.hpp"
#include "simulation/ledger.hpp"

#include <array>

namespace althing::detail::simulation {

class network {
public:
  virtual ~network() = default;
  virtual void carry(const std::string& from, raft::envelope sent) = 0;
  virtual void reset_links_of(const std::string& name) = 0;
};

/// A simulated process: the real journal and store, on a disk in memory. It
/// starts again by itself after a crash.
class voter : private raft_journal::host {
public:
  voter(raft::settings settings, const journal_tuning& tuning, world& around,
        network& net, ledger& book);

  void receive(const std::string& from, pb::RaftMessage message);
  void link_lost(const std::string& peer);

  // These use the last token granted, current or not.
  void append(payload bytes);
  void confirm();
  void hand_over(const std::string& to);

  void crash(bool loses_power);
  /// Crashes it in the middle of one of the next disk tasks.
  void doom_disk();
  void slow_disk(timespan latency, timespan duration);
  void pause(timespan duration);
  /// Ends the faults that would not end by themselves.
  void heal();

  bool is_leader() const {
    return journal_ && journal_->core().is_leader();
  }

  log_index applied() const {
    return registry_.applied;
  }

private:
  using callback = raft_journal::callback;

  /// Each keeps its events in order.
  enum lane {
    log_lane,
    snapshot_lane,
    registry_lane,
    lanes
  };

  void transmit(std::vector<raft::envelope> messages) override;
  void on_disk(raft_journal::disk_queue queue, callback work,
               callback then) override;
  void grant(producer_token token, log_index takeover) override;
  void revoke() override;
  void announce(const std::string& leader, epoch of) override;
  void apply(committed_entries entries, callback then) override;
  void restore(snapshot_part part, callback then) override;
  void capture(bool first, std::function<void(snapshot_part)> then) override;

  void start();
  void post(instant when, callback event);
  void post(lane on, timespan most, callback event);
  void handle(const callback& event);
  void wake_by(instant when);
  void run();
  void survive_full_disk(const callback& action);

  raft::settings settings_;
  journal_tuning tuning_;
  world& world_;
  network& network_;
  ledger& ledger_;
  althing::testing::memory_disk disk_;
  bool is_healed_ = false;
  timespan disk_latency_{};
  instant slow_until_;

  // The rest dies with the process.
  uint64_t life_ = 0;
  std::unique_ptr<raft_journal> journal_;
  std::optional<producer_token> token_;
  fake_registry registry_;
  log_index checked_;
  std::array<instant, lanes> busy_until_;
  instant wake_at_ = never;
  bool is_paused_ = false;
  std::vector<callback> backlog_;
};

} // namespace althing::detail::simulation
