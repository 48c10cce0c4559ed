#pragma once

#include "logbook.hpp"

#include <althing/client.hpp>

#include <random>

namespace althing::fault_run {

/// Few keys in each tree, so that the users get in each other's way.
constexpr std::array<const char*, 3> trees{"/run/plain", "/run/owned",
                                           "/run/fenced"};

/// One thread's requests. Each method makes a few at random, and records them.
class user {
public:
  /// With `reads_stale` it breaks the rules, for the checks to catch.
  user(client cluster, logbook& book, std::string name, uint64_t seed,
       bool reads_stale);

  void pause();

  /// A get or a listing.
  void read();

  /// A put, a conditional put, a delete or a transaction.
  void write();

  /// Ephemeral keys or a lock, and now and then the end of its session.
  void use_session();

  /// Whether a put and a listing of each tree were all answered.
  bool is_served();

  /// Changes each tree at one revision; 0 if that was not acknowledged.
  revision mark_end();

private:
  bool one_in(uint64_t times);
  std::string any_key(const std::string& tree);
  std::string new_value();
  call_options any_timeout();
  checks::operation begin() const;

  /// Makes the request, and fills in the operation's end and outcome.
  template <class Request>
  caf::expected<typename Request::result> call(checks::operation& x,
                                               Request request);
  void note_error(checks::operation& x, const caf::error& error);

  void get(const std::string& key);
  bool list(const std::string& tree);
  bool put(const std::string& kind, put_request request);
  void erase(const std::string& kind, const delete_request& request);
  revision transact(const std::string& kind, const txn_request& request);
  txn_request any_transaction();
  void use_lock(const scoped_session& owner);
  void abandon_a_session();

  client cluster_;
  logbook& book_;
  std::string name_;
  std::mt19937_64 random_;
  bool reads_stale_;
  uint64_t values_ = 0;
  /// What conditions are made of.
  std::map<std::string, entry> last_seen_;
  std::optional<scoped_session> session_;
  std::optional<fence> former_fence_;
};

} // namespace althing::fault_run
