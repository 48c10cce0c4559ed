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
  // What has arrived since the last read would not be reported again.
  if (!std::exchange(is_reading_, true))
    read_soon(std::move(on_bytes));
}

void wire::read_soon(read_handler on_bytes) {
  asio::post(
    socket_.get_executor(),
    [self = shared_from_this(), on_bytes = std::move(on_bytes)]() mutable {
      self->on_readable(std::move(on_bytes));
    });
}

// Waiting takes no buffer, so an idle connection costs little.
void wire::await_input(read_handler on_bytes) {
  socket_.async_wait(asio::socket_base::wait_read,
                     [self = shared_from_this(),
                      on_bytes = std::move(on_bytes)](error_code) mutable {
                       self->on_readable(std::move(on_bytes));
                     });
}

void wire::on_readable(read_handler on_bytes) {
  std::array<char, 64 * limits::kib> buffer;
  error_code failure;
  auto count = is_over_ ? 0 : socket_.read_some(asio::buffer(buffer), failure);
  if (failure == asio::error::would_block)
    await_input(std::move(on_bytes));
  else if (tls_ && count > 0)
    unseal({buffer.data(), count}, std::move(on_bytes));
  else
    deliver({buffer.data(), count}, on_bytes);
}

void wire::unseal(std::string_view bytes, read_handler on_bytes) {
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
    deliver(plain, on_bytes);
  else
    read_soon(std::move(on_bytes));
}

void wire::deliver(std::string_view bytes, const read_handler& on_bytes) {
  is_reading_ = false;
  on_bytes(bytes);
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
  auto queue = outgoing_.lock();
  if (!queue)
    outgoing_ = queue = std::make_shared<write_queue>();
  if (queue->size() >= max_writes)
    close();
  queue->emplace_back(std::move(bytes), std::move(on_written));
  if (queue->size() == 1)
    write_next(queue);
}

void wire::write_next(const std::shared_ptr<write_queue>& queue) {
  asio::async_write(
    socket_, asio::buffer(queue->front().first),
    [self = shared_from_this(), queue](error_code failure, size_t) {
      auto on_written = std::move(queue->front().second);
      queue->pop_front();
      if (!queue->empty())
        self->write_next(queue);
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
