#pragma once

#include "althing/hosting/member_lease.hpp"
#include "althing/node/node_context.hpp"
#include "althing/requests/caller.hpp"

namespace althing::detail {

/// Keeps this member's named actors in the registry, through suspensions and
/// into a new session.
class name_host {
public:
  static constexpr size_t max_registrations = 65'536;

  /// By the id of a registration.
  class activations {
  public:
    virtual ~activations() = default;

    /// Lets messages reach the actor, and returns what they must be addressed
    /// with. That is new each time: an activation that has ended never starts
    /// again.
    virtual uint64_t open(uint64_t id) = 0;

    virtual void shut(uint64_t activation) = 0;

    /// The registration has ended. If it is lost, nobody asked for that.
    virtual void ended(uint64_t id, bool is_lost) = 0;
  };

  name_host(const node_context& node, caller& registry,
            const member_lease& lease, activations& actors)
    : node_(node), registry_(registry), lease_(lease), activations_(actors) {
  }

  size_t size() const {
    return entries_.size();
  }

  /// After any error, the actor is not registered or soon will not be.
  void add(pb::Registration wanted, timespan timeout,
           caller::reply_handler added);

  void remove(uint64_t id, timespan timeout, caller::reply_handler removed);

  void on_lease();

  /// Ends all activations for good. The names stay until the session ends.
  void wind_down();

private:
  struct entry {
    pb::Registration registration;
    /// Set while the registry has it.
    session_id session{};
    bool is_wanted = true;
    bool is_busy = false;
    /// Of the request that waits.
    caller::reply_handler answer{};
    caller::timer timer{};
  };

  void await(uint64_t id, timespan timeout, caller::reply_handler answer);
  void answer(entry& of, pb::Reply& reply);
  void give_up(uint64_t id, bool is_lost);
  void shut(entry& of);
  void advance(uint64_t id);
  void on_registered(uint64_t id, session_id session, pb::Reply& reply);

  const node_context& node_;
  caller& registry_;
  const member_lease& lease_;
  activations& activations_;
  std::map<uint64_t, entry> entries_;
  /// The registry has refused this session as expired. The lease may not show
  /// that yet, so nothing more is registered under it.
  session_id expired_;
  bool is_winding_down_ = false;
};

} // namespace althing::detail
