#pragma once

#include "althing/mail/rpc_client.hpp"
#include "althing/sharding/shard_directory.hpp"

#include <deque>

namespace althing::detail {

/// Sends a shard's committed messages until they are acknowledged.
///
/// Messages to entities travel in one channel for each receiving shard. A
/// delivery always starts with the channel's oldest message, and the receiver
/// keeps the id of the last that it has taken. So each takes effect once, and
/// in order. Requests to jobs and named actors travel one by one.
class message_outbox : public std::enable_shared_from_this<message_outbox> {
public:
  /// What becomes of a message. Each of the first three ends it.
  class listener {
  public:
    virtual ~listener() = default;

    virtual void on_delivered(const pb::EntityMessage& message) = 0;

    virtual void on_undeliverable(pb::EntityMessage message,
                                  std::string_view reason)
      = 0;

    /// `answer` is for the entity that has asked, and has its request's id.
    virtual void on_answered(pb::EntityMessage answer) = 0;

    /// Asks for a call of `pump`.
    virtual void on_sendable() = 0;
  };

  message_outbox(const pb::ShardLease& lease, caller& registry, rpc_client& rpc,
                 const shard_directory& directory, listener& owner)
    : lease_(lease), registry_(registry), rpc_(rpc), directory_(directory),
      owner_(owner) {
  }

  /// In the order of their ids.
  void add(pb::EntityMessage message);

  void on_directory();

  void pump();

  size_t size() const {
    return size_;
  }

  size_t weight() const {
    return weight_;
  }

private:
  struct channel {
    std::deque<pb::EntityMessage> messages;
    /// Of the delivery under way, or of the pause after a failed one; else 0.
    uint64_t attempt = 0;
    /// The receiver's, at that attempt.
    uint64_t token = 0;
    uint32_t failures = 0;
  };

  /// All that goes to one type.
  struct receiver {
    /// Of the type that the channels lead to; 0 while it is unknown.
    uint64_t id = 0;
    std::map<uint32_t, channel> channels;
    /// While the type is unknown, with the time from which each has waited.
    std::deque<std::pair<instant, pb::EntityMessage>> unrouted;
    bool is_asking = false;
  };

  struct request {
    pb::EntityMessage message;
    instant since;
    uint32_t attempts = 0;
    uint32_t errors = 0;
  };

  using channel_name = std::pair<std::string, uint32_t>;

  void route(receiver& to, pb::EntityMessage message);
  void reroute(receiver& to);
  void ask_about(const std::string& type);
  void on_type_checked(const std::string& type, instant asked_at, bool exists);

  /// Null if it has ended, or has had another attempt since.
  channel* channel_at(const channel_name& name, uint64_t attempt);

  void mark_sendable(channel_name name);
  void deliver(const channel_name& name);
  void on_delivery(const channel_name& name, uint64_t attempt,
                   const pb::Receipt& response);
  void ask(std::shared_ptr<request> pending);
  void on_reply(const std::shared_ptr<request>& pending, pb::Reply& reply);
  void forget(const pb::EntityMessage& message);

  /// A callback that does nothing once the outbox is gone.
  template <class Action>
  auto while_alive(Action action) {
    return [weak = weak_from_this(), action](auto&... arguments) {
      if (auto alive = weak.lock())
        action(arguments...);
    };
  }

  const pb::ShardLease& lease_;
  caller& registry_;
  rpc_client& rpc_;
  const shard_directory& directory_;
  listener& owner_;
  std::map<std::string, receiver> receivers_;
  std::vector<channel_name> sendable_;
  uint64_t last_attempt_ = 0;
  std::deque<std::shared_ptr<request>> requests_;
  size_t requests_under_way_ = 0;
  size_t size_ = 0;
  size_t weight_ = 0;
};

} // namespace althing::detail
