#pragma once

#include "althing/detail/environment.hpp"
#include "althing/http/background_work.hpp"
#include "althing/http/shared_text.hpp"
#include "althing/tls/session.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>

#include <functional>
#include <list>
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
  wire(boost::asio::ip::tcp::socket socket, tls::credentials* credentials,
       background_work& background);

  /// Does nothing while an earlier read is under way.
  void read(read_handler on_bytes);

  /// Writes go out in order. A stream's are background work from the start,
  /// and others once they have filled the socket.
  void write(text_pieces bytes, bool is_stream, write_handler on_written);

  /// After the last write. Reading can go on.
  void finish();

  /// Lets go of all that was to be written, at once.
  void close();

  /// Closes it then, unless this is called again before. `never` is allowed.
  void close_at(instant deadline);

  /// Null without TLS. Set before the first bytes are read.
  const tls::identity* peer() const {
    return tls_ && tls_->peer() ? &*tls_->peer() : nullptr;
  }

private:
  struct output {
    text_pieces pieces;
    write_handler on_written;
    /// How far it has come.
    size_t piece = 0;
    size_t offset = 0;

    /// What is left of the present piece. Empty at the end.
    std::string_view rest();
  };

  using write_queue = std::list<output>;

  void read_soon(read_handler on_bytes);
  void await_input(read_handler on_bytes);
  void on_readable(read_handler on_bytes);
  void unseal(std::string_view bytes, read_handler on_bytes);
  void deliver(std::string_view bytes, const read_handler& on_bytes);
  void write_sealed(std::string_view bytes, write_handler on_written);
  void write_later(const std::shared_ptr<write_queue>& queue);
  void write_next(const std::shared_ptr<write_queue>& queue);
  size_t write_some(output& from, boost::system::error_code& failure);

  boost::asio::ip::tcp::socket socket_;
  boost::asio::steady_timer timer_;
  instant timer_at_ = never;
  instant close_at_ = never;
  std::unique_ptr<tls::session> tls_;
  background_work& background_;
  std::weak_ptr<write_queue> outgoing_;
  /// What TLS has made, which must go out before anything else.
  std::string sealed_;
  bool is_reading_ = false;
  bool has_read_ = false;
  /// The last read took all there was, so another now would find nothing.
  bool is_drained_ = false;
  bool is_over_ = false;
};

} // namespace althing::detail::http
