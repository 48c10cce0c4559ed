#include "althing/http/wire.hpp"

#include "althing/limits.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>

namespace althing::detail::http {

namespace asio = boost::asio;
using boost::system::error_code;

wire::wire(asio::ip::tcp::socket socket, tls::credentials* credentials)
  : socket_(std::move(socket)), timer_(socket_.get_executor()),
    tls_(credentials != nullptr
           ? std::make_unique<tls::session>(*credentials, true)
           : nullptr) {
  error_code ignored;
  socket_.set_option(asio::ip::tcp::no_delay{true}, ignored);
  socket_.non_blocking(true, ignored);
}

void wire::read(read_handler on_bytes) {
  if (on_bytes_)
    return;
  on_bytes_ = std::move(on_bytes);
  // What has arrived since the last read would not be reported again.
  asio::post(socket_.get_executor(),
             [self = shared_from_this()] { self->on_readable(); });
}

// Waiting takes no buffer, so an idle connection costs little.
void wire::await_input() {
  socket_.async_wait(
    asio::socket_base::wait_read,
    [self = shared_from_this()](error_code) { self->on_readable(); });
}

void wire::on_readable() {
  std::array<char, 64 * limits::kib> buffer;
  error_code failure;
  auto count = is_over_ ? 0 : socket_.read_some(asio::buffer(buffer), failure);
  if (failure == asio::error::would_block)
    await_input();
  else if (tls_ && count > 0)
    unseal({buffer.data(), count});
  else
    deliver({buffer.data(), count});
}

void wire::unseal(std::string_view bytes) {
  constexpr std::string_view hint
    = "HTTP/1.1 400 Bad Request\r\nContent-Type: "
      "application/json\r\nConnection: close\r\n\r\n"
      R"({"error":"invalid_argument","message":"this port takes HTTPS, with a client certificate","field":"request"})"
      "\n";
  std::string plain;
  auto is_plain_http
    = !std::exchange(has_read_, true)
      && std::isupper(static_cast<unsigned char>(bytes.front())) != 0;
  is_over_ = is_plain_http || !tls_->receive(bytes, plain);
  if (auto output = is_plain_http ? std::string{hint} : tls_->take_output();
      !output.empty())
    enqueue(std::move(output), [](bool) {});
  if (!plain.empty() || is_over_)
    deliver(plain);
  else
    asio::post(socket_.get_executor(),
               [self = shared_from_this()] { self->on_readable(); });
}

void wire::deliver(std::string_view bytes) {
  std::exchange(on_bytes_, nullptr)(bytes);
}

void wire::write(std::string bytes, write_handler on_written) {
  if (tls_) {
    tls_->send(bytes);
    bytes = tls_->take_output();
  }
  enqueue(std::move(bytes), std::move(on_written));
}

void wire::finish() {
  if (tls_)
    tls_->finish();
  enqueue(tls_ ? tls_->take_output() : "", [this](bool) {
    error_code ignored;
    socket_.shutdown(asio::socket_base::shutdown_send, ignored);
  });
}

void wire::enqueue(std::string bytes, write_handler on_written) {
  // TLS lets the other side ask for output without end, and never read it.
  constexpr size_t max_writes = 64;
  if (outgoing_.size() >= max_writes)
    close();
  outgoing_.emplace_back(std::move(bytes), std::move(on_written));
  if (outgoing_.size() == 1)
    write_next();
}

void wire::write_next() {
  asio::async_write(socket_, asio::buffer(outgoing_.front().first),
                    [self = shared_from_this()](error_code failure, size_t) {
                      auto on_written
                        = std::move(self->outgoing_.front().second);
                      self->outgoing_.pop_front();
                      if (!self->outgoing_.empty())
                        self->write_next();
                      on_written(!failure);
                    });
}

void wire::close() {
  is_over_ = true;
  error_code ignored;
  socket_.close(ignored);
  timer_.cancel();
}

void wire::close_at(instant deadline) {
  if (deadline == never) {
    timer_.cancel();
    return;
  }
  timer_.expires_at(deadline);
  timer_.async_wait([weak = weak_from_this()](error_code was_replaced) {
    if (auto self = weak.lock(); self && !was_replaced)
      self->close();
  });
}

} // namespace althing::detail::http
