#pragma once

#include "althing/leader/journal_types.hpp"
#include "althing/registry/backup_server.hpp"
#include "althing/registry/hash_monitor.hpp"
#include "althing/registry/history_trimmer.hpp"
#include "althing/registry/plain_batches.hpp"
#include "althing/registry/service.hpp"
#include "althing/registry/state/snapshot.hpp"
#include "althing/registry/state/writes.hpp"
#include "althing/registry/watch_hub.hpp"

#include <deque>

namespace althing::detail {

/// A voter's registry. It proposes writes to the leader, asks it for read
/// indexes, and answers its callers from its own copy of the state.
class replica : public service {
public:
  /// Delivers to the leader actor of the named voter, or drops the proposal.
  using proposer = std::function<void(const std::string&, pb::Petition)>;

  replica(
    const node_context& node, const registry_bounds& bounds, proposer propose,
    hash_monitor::sender send_hash = [](auto&&...) {});

  void on_view(const pb::ClusterView& view);

  /// Anything sent to this voter before may have been lost.
  void on_peer_linked(const std::string& name);

  void receive_plain(const link_ptr& caller, pb::Encoded& frame);

  /// Before `stop`, which answers only what the table has.
  void hand_over_plain() {
    plain_.hand_over_all();
  }

  void on_response(const pb::Verdict& response);

  void on_state_hash(const std::string& from, const pb::StateHash& theirs) {
    hashes_.receive(from, theirs);
  }

  /// Returns false if the step has ended first. The next call must then bring
  /// the same entries, with no snapshot taken or restored in between.
  bool apply(const committed_entries& committed, step& limit);

  void apply(const committed_entries& committed) {
    step whole;
    apply(committed, whole);
  }

  step new_step() const {
    return {*node_.env, state_.bounds.items_per_step};
  }

  void restore(const snapshot_part& part);

  snapshot_part capture(bool first);

  instant deadline() const override;

  const registry_state& state() const {
    return state_;
  }

  log_index applied() const {
    return applied_;
  }

private:
  void dispatch(const std::vector<pending_request*>& due) override;
  bool can_dispatch() const override;
  revision known_revision() const override;
  void acknowledge_watch(watch_key key) override;
  void cancel_watch(watch_key key) override;
  void cancel_watches_of(link_id caller) override;
  void end_watches(const pb::Error& reason) override;
  void end_forbidden_watches() override;
  void run_watches() override;
  void run_batches() override;
  void resend_all();

  void send(pb::Petition& proposal);
  void send_voter_change(pending_request& pending);
  void publish_stats();
  void update_view(pb::ClusterView view);
  void refuse_upgrade(ticket id);
  void on_level_confirmed(pending_request& pending);
  void take_confirmed_reads();
  void queue_read(const pending_request& read);
  void serve_reads();
  bool must_wait(const pending_request& read) const;
  void flush_watches();
  void limit_memory();
  void serve(pending_request& read);
  pb::Reply start_watch(const pending_request& read);

  proposer propose_;
  registry_state state_;
  log_index applied_;
  watch_hub watches_;
  backup_server backups_;
  hash_monitor hashes_;
  plain_batches plain_;
  instant progress_at_;
  /// Reads that may be served once their index is applied.
  std::set<std::pair<log_index, ticket>> confirmed_;
  /// Reads that may be served now. Those that may take long wait apart, so that
  /// no probe waits for them.
  std::deque<ticket> short_reads_;
  std::deque<ticket> long_reads_;
  entry_runner runner_;
  /// A step has ended with work left.
  bool has_more_ = false;
  instant unblock_at_;
  instant trim_by_ = never;
  history_trimmer trimmer_;
  uint64_t pins_checked_at_ = 0;
  uint64_t capture_since_ = 0;
  /// Replaces `state_` when it is whole.
  std::optional<registry_state> restoring_;
  std::optional<snapshot_writer> capture_;
  log_index capture_covers_;
};

} // namespace althing::detail
