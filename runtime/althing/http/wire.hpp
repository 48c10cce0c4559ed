#pragma once

#include "althing/detail/environment.hpp"
#include "althing/tls/session.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>

#include <deque>
#include <functional>
#include <utility>

namespace althing::detail::http {

/// The bytes of one connection, with or without TLS. Its handlers hold its
/// user, who holds it. So only the operations under way own them, and a server
/// that stops drops them with those.
class wire : public std::enable_shared_from_this<wire> {
public:
  /// Empty once the other side has left, or the connection is closed.
  using read_handler = std::function<void(std::string_view)>;
  using write_handler = std::function<void(bool has_worked)>;

  /// `credentials` may be null.
  wire(boost::asio::ip::tcp::socket socket, tls::credentials* credentials);

  /// Does nothing while an earlier read is under way.
  void read(read_handler on_bytes);

  /// Writes go out in order.
  void write(std::string bytes, write_handler on_written);

  /// After the last write. Reading can go on.
  void finish();

  void close();

  /// Closes it then, unless this is called again before. `never` is allowed.
  void close_at(instant deadline);

  /// Null without TLS. Set before the first bytes are read.
  const tls::identity* peer() const {
    return tls_ && tls_->peer() ? &*tls_->peer() : nullptr;
  }

private:
  using write_queue = std::deque<std::pair<std::string, write_handler>>;

  void read_soon(read_handler on_bytes);
  void await_input(read_handler on_bytes);
  void on_readable(read_handler on_bytes);
  void unseal(std::string_view bytes, read_handler on_bytes);
  void deliver(std::string_view bytes, const read_handler& on_bytes);
  void enqueue(std::string bytes, write_handler on_written);
  void write_next(const std::shared_ptr<write_queue>& queue);

  boost::asio::ip::tcp::socket socket_;
  boost::asio::steady_timer timer_;
  std::unique_ptr<tls::session> tls_;
  std::weak_ptr<write_queue> outgoing_;
  bool is_reading_ = false;
  bool has_read_ = false;
  bool is_over_ = false;
};

} // namespace althing::detail::http
