#pragma once

#include "althing/detail/environment.hpp"
#include "althing/node/link.hpp"
#include "althing/testing/conditions.hpp"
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

  network_conditions conditions;

  void attach(endpoint process);

  /// Closes the process's connections, as its kernel would.
  void detach(const std::string& name);

  /// The machine falls silent. Only once it is attached again do the others
  /// learn that their connections are gone.
  void power_off(const std::string& name);

  bool is_listening(const std::string& address) const;

  void connect(const std::string& from, link_id id, const std::string& address);

  void send(const std::string& from, link_id id, std::string_view bytes);

  void close(const std::string& from, link_id id);

  /// Nothing passes in this direction.
  void cut(const std::string& from, const std::string& to);

  void mend(const std::string& from, const std::string& to);

  void heal();

  /// Breaks the connections between the two, and loses what is on its way.
  void reset(const std::string& left, const std::string& right);

  instant next_delivery() const {
    return schedule_.empty() ? detail::never : schedule_.begin()->first;
  }

  void deliver_due();

  uint64_t lost_packets() const {
    return lost_packets_;
  }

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
    std::deque<packet> incoming{};
    /// Where it is in the schedule, if it is.
    instant scheduled_at = detail::never;
  };

  struct connection {
    std::array<side, 2> sides;
    bool is_accepted = false;
  };

  /// A connection's number, and 0 for the side that dialed or else 1.
  using side_id = std::pair<uint64_t, size_t>;

  static side_id opposite(side_id of) {
    return {of.first, 1 - of.second};
  }

  side& at(side_id id) {
    return connections_.at(id.first).sides.at(id.second);
  }

  void enqueue(side_id to, std::optional<std::string> bytes);
  timespan draw_delay();
  void reschedule(side_id to);
  void reschedule_all();
  void deliver(side_id to);
  void release(side_id own);
  void drop_if_unused(uint64_t number);

  seeded_random& random_;
  std::function<instant()> now_;
  std::map<std::string, endpoint> processes_;
  /// Outlives the process, so that a cut also hides that it is gone.
  std::map<std::string, std::string> owners_;
  std::map<uint64_t, connection> connections_;
  std::map<std::string, std::map<link_id, side_id>> open_;
  /// The sides whose next packet can pass.
  std::set<std::pair<instant, side_id>> schedule_;
  uint64_t last_connection_ = 0;
  std::map<std::string, std::set<std::string>> cuts_;
  std::set<std::string> powerless_;
  uint64_t lost_packets_ = 0;
};

} // namespace althing::testing
