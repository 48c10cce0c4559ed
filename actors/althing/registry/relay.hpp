#pragma once

#include "althing/registry/answer_monitor.hpp"
#include "althing/registry/service.hpp"

#include <deque>
#include <set>

namespace althing::detail {

/// The registry of a node without a replica. It passes requests to one voter,
/// and carries them and its watches over to the next if that one is lost.
class relay : public service {
public:
  static constexpr size_t max_watches = 100'000;

  explicit relay(const node_context& node);

  /// Null if there is none.
  void set_uplink(link_ptr uplink);

  void receive_from_uplink(const link& from, pb::Frame& frame);

  /// A client is busy with requests that its node passes on to the leader.
  /// Reports that once.
  bool take_wish_for_leader() {
    return std::exchange(wants_leader_, false);
  }

  /// Ends all watches, which would otherwise wait in silence.
  void on_cluster_replaced();

  instant deadline() const override;

private:
  struct held_batch {
    shared_batch batch;
    charge_ptr cost;
  };

  struct feed {
    link_ptr caller;
    /// What resumes the watch after the last whole batch.
    pb::Watch resume;
    /// The watch's id at the voter; 0 while it must be opened again.
    ticket upstream = 0;
    /// Held until the revision or listing is whole, as a resumed watch would
    /// repeat it from its start.
    std::deque<held_batch> partial;
    /// Waits for the caller, and so does the voter's next batch.
    std::deque<held_batch> ready;
    /// The revision or listing was too large to hold, so the caller has a part.
    bool is_in_the_middle = false;
    bool is_unacknowledged = false;
    bool owes_acknowledgement = false;
    bool must_resume = false;
  };

  void dispatch(const std::vector<pending_request*>& due) override;
  bool can_dispatch() const override;
  revision known_revision() const override;
  void acknowledge_watch(watch_key key) override;
  void cancel_watch(watch_key key) override;
  void cancel_watches_of(link_id caller) override;
  void end_watches(const pb::Error& reason) override;
  void end_forbidden_watches() override;
  void run_watches() override;

  void count_use(const pb::Request& sent);
  void on_reply(pb::Reply& reply, instant now);
  pb::Error refuse_upgrade(const pb::Reply& members) const;
  void start_feed(pending_request& pending, pb::Reply& reply);
  void on_view(pb::ClusterView& view);
  void on_batch(ticket id, const held_batch& next);
  bool may_hold_more(const feed& target) const;
  void report_condition();
  void pump(watch_key key, feed& target);
  void detach(watch_key key, feed& target);
  pb::Requests& draft(size_t bytes = 0);
  void send_draft();

  link_ptr uplink_;
  /// As the uplink gives it.
  pb::Condition uplink_condition_;
  answer_monitor answers_;
  /// Requests for the leader, since then.
  int64_t uses_ = 0;
  instant counted_since_ = node_.now();
  bool is_pinned_ = false;
  bool wants_leader_ = false;
  std::shared_ptr<byte_gauge> held_bytes_ = std::make_shared<byte_gauge>(0);
  pb::Frame draft_;
  size_t draft_bytes_ = 0;
  /// A serialized `pb::Requests`, which saves a copy of each.
  std::string encoded_;
  revision known_revision_;
  std::map<watch_key, feed> feeds_;
  std::map<ticket, watch_key> by_upstream_;
  std::set<watch_key> detached_;
  instant resume_at_;
};

} // namespace althing::detail
