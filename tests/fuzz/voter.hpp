#pragma once

#include "althing/jobs/scheduler.hpp"
#include "althing/journal/raft/raft_journal.hpp"
#include "althing/leader/producer.hpp"
#include "althing/registry/replica.hpp"

#include "fixed_environment.hpp"
#include "script.pb.h"

namespace althing::detail::fuzz {

/// The voters are "a", "b" and "c", and their directories 1, 2 and 3.
raft::peer_id voter_id(size_t index);

/// A voter's journal, producer, replica and scheduler, joined as their actors
/// join them, with one queue in place of the mailboxes.
class voter : raft_journal::host, producer::journal {
public:
  using sender = std::function<void(const std::string& to, pb::Frame)>;

  voter(const script::Peers& script, size_t index, uint64_t run,
        std::shared_ptr<environment> env,
        std::shared_ptr<storage::directory> dir, sender send);

  void post(std::function<void()> task) {
    inbox_.push_back(std::move(task));
  }

  void receive(const raft::peer_id& from, pb::Frame frame);

  void on_link(const std::string& peer, bool is_up);

  bool is_idle() const {
    return inbox_.empty();
  }

  /// Handles what waits now, and says when more will be due.
  instant run();

  replica& registry() {
    return registry_;
  }

  bool is_removed() const {
    return is_removed_;
  }

  /// The registry's whole state, which must equal that of a replica that got
  /// the same entries and was restored from each snapshot. Call it last.
  std::string checked_state();

private:
  void propose(const std::string& to, pb::Petition proposal);
  void reload_twin();

  // raft_journal::host
  void transmit(std::vector<raft::envelope> messages) override;
  void on_disk(raft_journal::disk_queue, raft_journal::callback work,
               raft_journal::callback then) override;
  void grant(producer_token token, log_index takeover) override;
  void revoke() override;
  void announce(const std::string& leader, epoch of) override;
  void apply(committed_entries entries, raft_journal::callback then) override;
  void restore(snapshot_part part, raft_journal::callback then) override;
  void capture(bool first, std::function<void(snapshot_part)> then) override;
  void configuration_committed(const pb::Configuration& committed) override;

  void configuration_changed(const pb::Configuration&) override {
  }

  void removed(const std::string&) override {
    is_removed_ = true;
  }

  void log_synced(timespan) override {
  }

  void entry_committed(timespan) override {
  }

  // producer::journal
  void append(append_request request, index_callback done) override;
  void confirm(confirm_request request, index_callback done) override;
  void hand_over(hand_over_request request,
                 std::function<void(rejection)> done) override;
  void change_voters(voter_change_request request,
                     std::function<void(rejection)> done) override;

  /// An answer goes through the queue too.
  template <class Result>
  std::function<void(Result)> later(std::function<void(Result)> done) {
    return [this, done = std::move(done)](Result result) {
      post([done, result = std::move(result)] { done(result); });
    };
  }

  std::unique_ptr<node_context> node_;
  sender send_;
  std::deque<std::function<void()>> inbox_;
  raft_journal journal_;
  producer producer_;
  replica registry_;
  /// Only "a" has one.
  std::optional<replica> twin_;
  link_ptr own_link_;
  caller caller_;
  scheduler scheduler_;
  bool is_removed_ = false;
};

} // namespace althing::detail::fuzz
