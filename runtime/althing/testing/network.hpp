#pragma once

#include "althing/detail/environment.hpp"
#include "althing/detail/link.hpp"
#include "althing/testing/seeded_random.hpp"

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <set>

namespace althing::testing {

/// Simulated TCP: ordered byte streams with random delay. Across a cut, bytes
/// and closes wait, as they would in the sender's kernel.
class network {
public:
  using instant = detail::instant;
  using link_id = detail::link_id;

  /// One running process.
  struct endpoint {
    std::string name;
    /// Empty if it does not listen.
    std::string address;
    std::function<link_id()> accept;
    std::function<void(link_id, std::string)> receive;
    std::function<void(link_id)> closed;
  };

  network(seeded_random& random, std::function<instant()> now)
    : random_(random), now_(std::move(now)) {
  }

  void attach(endpoint process);

  /// Closes the process's connections, as its kernel would.
  void detach(const std::string& name);

  bool is_listening(const std::string& address) const;

  void connect(const std::string& from, link_id id, const std::string& address);

  void send(const std::string& from, link_id id, std::string_view bytes);

  void close(const std::string& from, link_id id);

  /// Nothing passes in this direction.
  void cut(const std::string& from, const std::string& to);

  void heal();

  /// Breaks the connections between the two, and loses what is on its way.
  void reset(const std::string& left, const std::string& right);

  instant next_delivery() const;

  void deliver_due();

private:
  struct packet {
    instant due;
    /// Without bytes, it closes the connection.
    std::optional<std::string> bytes;
  };

  struct side {
    std::string process;
    /// 0 before the connection is accepted, and once this side has closed it.
    link_id id;
    std::deque<packet> incoming;
  };

  struct connection {
    std::array<side, 2> sides;
    bool is_accepted = false;
  };

  std::pair<side*, side*> find(const std::string& process, link_id id);
  void enqueue(side& to, std::optional<std::string> bytes);
  bool can_deliver(const connection& on, size_t to) const;
  void deliver(connection& on, size_t to);

  seeded_random& random_;
  std::function<instant()> now_;
  std::map<std::string, endpoint> processes_;
  /// Outlives the process, so that a cut also hides that it is gone.
  std::map<std::string, std::string> owners_;
  std::map<uint64_t, connection> connections_;
  uint64_t last_connection_ = 0;
  std::set<std::pair<std::string, std::string>> cuts_;
};

} // namespace althing::testing
