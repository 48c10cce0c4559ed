// ZooKeeper's client protocol: big-endian records with their length before
// them, answered in order.

#include "connection.hpp"

#include <deque>

namespace althing::probe {

namespace {

void append_sized(std::string& to, std::string_view bytes) {
  append_big_endian(to, bytes.size());
  to += bytes;
}

class zookeeper_connection : public connection {
public:
  explicit zookeeper_connection(uint16_t port) : connection(port) {
    // The protocol's version, and the last zxid seen.
    std::string hello(4 + 8, '\0');
    append_big_endian(hello, session_timeout_ms);
    // No session id and no password yet, and not read-only.
    hello.append(8, '\0');
    append_sized(hello, std::string(16, '\0'));
    hello += '\0';
    append_sized(output_, hello);
  }

  bool is_ordered() const override {
    return true;
  }

  void submit(operation kind, int key) override {
    std::string body;
    append_sized(body, name_of_key(key));
    if (kind == operation::create) {
      append_sized(body, the_value());
      // One ACL entry, which allows all to anyone, and a persistent node.
      append_big_endian(body, 1);
      append_big_endian(body, 31);
      append_sized(body, "world");
      append_sized(body, "anyone");
      append_big_endian(body, 0);
      queue(opcode::create, body);
    } else if (kind == operation::write) {
      append_sized(body, the_value());
      append_big_endian(body, any_version);
      queue(opcode::set_data, body);
    } else {
      // The server holds the read back until the sync is done.
      if (kind == operation::sync_read)
        queue(opcode::sync, body);
      // No watch.
      queue(opcode::get_data, body + '\0');
    }
    calls_.push_back({kind, begin_request(), xid_});
  }

  void take_leave() override {
    queue(opcode::close_session, "");
  }

private:
  enum class opcode {
    create = 1,
    get_data = 4,
    set_data = 5,
    sync = 9,
    ping = 11,
    close_session = -11,
  };

  static constexpr uint32_t session_timeout_ms = 30'000;
  static constexpr auto any_version = static_cast<uint32_t>(-1);
  static constexpr auto ping_xid = static_cast<uint32_t>(-2);

  struct call {
    operation kind;
    clock::time_point began;
    uint32_t last_xid;
    bool is_ok = true;
  };

  void queue(opcode code, std::string_view body) {
    append_big_endian(output_, 8 + body.size());
    append_big_endian(output_, code == opcode::ping ? ping_xid : ++xid_);
    append_big_endian(output_, static_cast<uint32_t>(code));
    output_ += body;
  }

  /// 3.8.0 can sit on a lone request until another comes (ZOOKEEPER-4537). A
  /// client library's pings end such a stall, and so do these.
  void encode() override {
    if (!is_ready_ || calls_.empty() || clock::now() - active_at_ < 200ms)
      return;
    active_at_ = clock::now();
    queue(opcode::ping, "");
  }

  void decode(std::string_view bytes) override {
    active_at_ = clock::now();
    input_ += bytes;
    std::string_view rest = input_;
    while (rest.size() >= 4 && rest.size() - 4 >= big_endian_at(rest, 0)) {
      size_t size = big_endian_at(rest, 0);
      if (is_ready_)
        on_reply(rest.substr(4, size));
      else
        on_greeting(rest.substr(4, size));
      rest.remove_prefix(4 + size);
    }
    input_.erase(0, input_.size() - rest.size());
  }

  /// The protocol's version, and the timeout, which is 0 in a refusal.
  void on_greeting(std::string_view record) {
    is_ready_ = big_endian_at(record, 4) > 0;
    is_broken_ = !is_ready_;
  }

  /// The xid, the zxid, the error and the body.
  void on_reply(std::string_view record) {
    if (calls_.empty() || big_endian_at(record, 0) == ping_xid)
      return;
    require(big_endian_at(record, 0) == ++answered_xid_,
            "a reply came out of order");
    auto& first = calls_.front();
    first.is_ok = first.is_ok && big_endian_at(record, 12) == 0;
    if (answered_xid_ != first.last_xid)
      return;
    end_request(first.kind, first.began, first.is_ok, record.substr(16));
    calls_.pop_front();
  }

  std::string input_;
  std::deque<call> calls_;
  uint32_t xid_ = 0;
  uint32_t answered_xid_ = 0;
  clock::time_point active_at_;
};

} // namespace

std::unique_ptr<connection> dial_zookeeper(uint16_t port) {
  return std::make_unique<zookeeper_connection>(port);
}

} // namespace althing::probe
