#pragma once

#include "althing/calls.hpp"
#include "althing/system/descriptor.hpp"

#include <memory>
#include <string>
#include <vector>

#include <netinet/in.h>

namespace althing::probe {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

constexpr int key_count = 1'000;
constexpr size_t value_bytes = 256;

enum class operation {
  create,
  write,
  read,
  /// ZooKeeper's nearest thing to a linearizable read.
  sync_read,
};

inline bool is_read(operation kind) {
  return kind == operation::read || kind == operation::sync_read;
}

struct answer {
  timespan latency;
  bool has_succeeded;
};

void require(bool holds, const char* what);

std::string name_of_key(int number);

/// Incompressible, and the same in each run, so that reads can be checked.
const std::string& the_value();

sockaddr_in loopback(uint16_t port);

void send_without_delay(const detail::descriptor& socket);

void append_big_endian(std::string& to, size_t number);

uint32_t big_endian_at(std::string_view bytes, size_t offset);

/// A non-blocking connection to a node on loopback. A subclass adds a protocol.
class connection {
public:
  explicit connection(uint16_t port);

  connection(const connection&) = delete;
  connection& operator=(const connection&) = delete;

  virtual ~connection() = default;

  /// Queues a request. Its answer appears in `answers` during a `receive`.
  virtual void submit(operation kind, int key) = 0;

  /// No request can overtake an earlier one.
  virtual bool is_ordered() const {
    return false;
  }

  /// Queues whatever ends the session on the server.
  virtual void take_leave() {
  }

  void flush();

  void receive();

  int fd() const {
    return socket_.get();
  }

  bool is_ready() const {
    return is_ready_ && !is_broken_;
  }

  bool is_broken() const {
    return is_broken_;
  }

  bool has_output() const {
    return !output_.empty();
  }

  size_t in_flight() const {
    return in_flight_;
  }

  timespan age() const {
    return clock::now() - opened_at_;
  }

  std::vector<answer> answers;

protected:
  virtual void encode() {
  }

  virtual void decode(std::string_view bytes) = 0;

  clock::time_point begin_request();

  /// A read has succeeded only if `body` holds the value.
  void end_request(operation kind, clock::time_point began, bool is_ok,
                   std::string_view body);

  std::string output_;
  bool is_ready_ = false;
  bool is_broken_ = false;

private:
  detail::descriptor socket_;
  clock::time_point opened_at_ = clock::now();
  size_t in_flight_ = 0;
};

std::unique_ptr<connection> dial_althing(uint16_t port);
std::unique_ptr<connection> dial_etcd(uint16_t port);
std::unique_ptr<connection> dial_zookeeper(uint16_t port);

} // namespace althing::probe
