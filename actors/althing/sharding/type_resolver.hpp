#pragma once

#include "althing/sharding/type_offers.hpp"

#include <deque>

namespace althing::detail {

/// Holds the requests for types that the directory does not show. It may only
/// be lagging, so a type is unknown only once a linearizable read has said so.
class type_resolver {
public:
  /// Without a rejection, the directory has the type.
  using handler = std::function<void(const rejection&)>;

  type_resolver(caller& registry, const shard_directory& directory,
                const type_offers& offers)
    : registry_(registry), directory_(directory), offers_(offers) {
  }

  /// The handlers of one type are called in order, and not from within.
  void resolve(const std::string& name, instant deadline, handler then);

  void on_directory();

  /// Says when to call it again, if nothing else happens.
  instant run();

  void fail_all(const pb::Error& reason);

private:
  struct waiter {
    instant since;
    instant deadline;
    handler then;
  };

  struct lookup {
    std::deque<waiter> waiters;
    instant expires_at = never;
    instant ask_at;
    bool is_asking = false;
  };

  void on_reply(const std::string& name, instant asked_at,
                const pb::Reply& reply);

  /// Ends the waits for which `is_over` holds.
  static void end(lookup& wanted, const rejection& outcome,
                  const std::function<bool(const waiter&)>& is_over);

  caller& registry_;
  const shard_directory& directory_;
  const type_offers& offers_;
  std::map<std::string, lookup> lookups_;
  instant next_at_ = never;
};

} // namespace althing::detail
