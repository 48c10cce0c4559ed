#pragma once

#include "althing/mail/send_queue.hpp"

#include <set>

namespace althing::detail {

/// All that this node sends to one job or name. It chooses a place for each
/// message, holds it while nobody is there, and refuses it if nobody will be.
class destination {
public:
  /// After an actor has gone, a successor is expected for this long.
  static constexpr timespan hand_over_time = 1s;

  destination(destination_name name, caller& registry, rpc_client& rpc,
              std::shared_ptr<byte_gauge> weight)
    : name_(std::move(name)), registry_(registry), rpc_(rpc),
      weight_(std::move(weight)), mirror_(registry, name_) {
  }

  void add(pending_send_ptr item);

  /// Says when to call it again, if nothing else happens.
  instant run();

  /// Nothing waits, and no answer is outstanding.
  bool is_idle();

  void fail_all(const pb::Error& reason);

private:
  using send_filter = std::function<bool(pending_send_ptr&)>;

  send_queue& queue_at(uint64_t place);
  bool route(const pending_send_ptr& item);
  void copy_to_all(const pending_send_ptr& item);
  std::optional<uint64_t> choose(const pending_send& item);
  bool is_usable(uint64_t place);

  /// Returns false if there is no actor to send to.
  bool advance(uint64_t place, send_queue& target);

  /// Drops each waiting send for which the filter returns true.
  void take_waiting(const send_filter& filter);

  void expire();
  void probe();
  void on_probed(uint64_t last_sequence, const pb::Reply& reply);

  destination_name name_;
  caller& registry_;
  rpc_client& rpc_;
  std::shared_ptr<byte_gauge> weight_;
  target_mirror mirror_;
  std::deque<pending_send_ptr> unrouted_;
  std::map<uint64_t, send_queue> queues_;
  /// The queues in which something waits.
  std::set<uint64_t> busy_;
  uint64_t last_sequence_ = 0;
  std::optional<uint64_t> last_chosen_;
  instant expire_at_ = never;
  instant probe_at_;
  uint64_t probed_sequence_ = 0;
  bool is_probing_ = false;
};

/// Of all sends of one node that are not yet answered.
constexpr size_t max_send_weight = 64 * limits::mib;

} // namespace althing::detail
