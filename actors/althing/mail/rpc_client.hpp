#pragma once

#include "althing/detail/rejections.hpp"
#include "althing/node/node_context.hpp"
#include "althing/requests/frame_drafts.hpp"

#include <absl/container/btree_map.h>

namespace althing::detail {

inline pb::Receipt response_with(pb::Error error) {
  pb::Receipt response;
  *response.mutable_error() = std::move(error);
  return response;
}

/// For a caller that is no actor.
pb::Reply reply_from(pb::Receipt& response);

/// One actor's direct connections to other members. It sends each envelope
/// once, and gives it exactly one response: the other side's, `returned` if it
/// never left, or `timeout` if it may have arrived.
class rpc_client {
public:
  static constexpr size_t max_envelopes = 524'288;

  using handler = std::function<void(pb::Receipt&)>;

  class dialer {
  public:
    virtual ~dialer() = default;

    /// Leads to `on_connection`, but not from within.
    virtual void open(link_id id, const std::string& address) = 0;

    virtual void close(link_id id) = 0;
  };

  enum class reach {
    open,
    /// It was dialed just now, for the first time.
    opening,
    failing,
  };

  rpc_client(const node_context& node, dialer& transport)
    : node_(node), dialer_(transport) {
  }

  /// Dials if need be.
  reach reach_of(const std::string& address);

  /// The handler is never called from within.
  void send(const std::string& address, pb::Letter&& envelope, instant deadline,
            handler on_response);

  /// Answers an envelope that has come in.
  void answer(const link_ptr& to, uint64_t id, pb::Receipt&& response);

  /// Null once the connection has failed or was lost.
  void on_connection(link_id id, link_ptr opened);

  void on_response(pb::Receipt& response);

  /// Ends the envelopes that are late.
  void tick();

  /// Sends what is queued, and says when to `tick` next.
  instant flush();

  /// Ends all envelopes, and sends no more.
  void close();

private:
  struct connection {
    /// 0 while it waits to be dialed again.
    link_id id;
    link_ptr link;
    instant dialed_at;
    instant used_at;
    bool has_failed = false;
    /// Until it is open.
    std::vector<pb::Letter> unsent;
  };

  struct awaited {
    handler on_response;
    instant deadline;
    /// 0 if there was none to take it.
    link_id connection;
    bool has_left = false;
  };

  connection& connection_to(const std::string& address);
  void post(const link_ptr& to, pb::Letter&& envelope);
  pb::Mail& make_room(const link_ptr& to, size_t bytes);
  void end_all(const std::function<bool(const awaited&)>& is_over,
               std::string_view reason);

  const node_context& node_;
  dialer& dialer_;
  std::map<std::string, connection> connections_;
  absl::btree_map<uint64_t, awaited> awaited_;
  frame_drafts drafts_;
  uint64_t last_id_ = 0;
  instant sweep_at_ = never;
  bool is_closed_ = false;
};

} // namespace althing::detail
