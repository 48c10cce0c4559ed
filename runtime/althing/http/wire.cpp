#include "althing/http/wire.hpp"

#include "althing/limits.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>

namespace althing::detail::http {

namespace asio = boost::asio;
using boost::system::error_code;

wire::wire(asio::ip::tcp::socket socket, tls::credentials* credentials,
           background_work& background)
  : socket_(std::move(socket)), timer_(socket_.get_executor()),
    tls_(credentials != nullptr
           ? std::make_unique<tls::session>(*credentials, true)
           : nullptr),
    background_(background) {
  error_code ignored;
  socket_.set_option(asio::ip::tcp::no_delay{true}, ignored);
  socket_.non_blocking(true, ignored);
}

void wire::read(read_handler on_bytes) {
  if (std::exchange(is_reading_, true))
    return;
  if (is_drained_ && !is_over_)
    await_input(std::move(on_bytes));
  else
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
  is_drained_ = count > 0 && count < buffer.size();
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
    write_sealed(output, [](bool) {});
  if (!plain.empty() || is_over_)
    deliver(plain, on_bytes);
  else
    read_soon(std::move(on_bytes));
}

void wire::deliver(std::string_view bytes, const read_handler& on_bytes) {
  is_reading_ = false;
  on_bytes(bytes);
}

std::string_view wire::output::rest() {
  for (; piece < pieces.size() && offset == pieces[piece]->size(); offset = 0)
    pieces[piece++] = nullptr;
  return piece < pieces.size() ? std::string_view{*pieces[piece]}.substr(offset)
                               : std::string_view{};
}

void wire::write(text_pieces bytes, bool is_stream, write_handler on_written) {
  // TLS lets the other side ask for output without end, and never read it.
  constexpr size_t max_writes = 64;
  auto queue = outgoing_.lock();
  if (!queue)
    outgoing_ = queue = std::make_shared<write_queue>();
  if (queue->size() >= max_writes)
    close();
  queue->push_back({std::move(bytes), std::move(on_written)});
  if (queue->size() == 1 && is_stream)
    write_later(queue);
  else if (queue->size() == 1)
    write_next(queue);
}

void wire::write_sealed(std::string_view bytes, write_handler on_written) {
  sealed_ += bytes;
  write({}, false, std::move(on_written));
}

void wire::finish() {
  if (tls_)
    tls_->finish();
  write_sealed(tls_ ? tls_->take_output() : "", [this](bool) {
    error_code ignored;
    socket_.shutdown(asio::socket_base::shutdown_send, ignored);
  });
}

void wire::write_later(const std::shared_ptr<write_queue>& queue) {
  background_.add(
    [self = shared_from_this(), queue] { self->write_next(queue); });
}

/// TLS seals only what the socket is about to take, so that shared text is not
/// copied for each connection.
size_t wire::write_some(output& from, error_code& failure) {
  constexpr size_t max_copied = 16 * limits::kib;
  constexpr size_t max_at_once = 256 * limits::kib;
  if (sealed_.empty() && !tls_
      && (from.rest().size() > max_copied || from.pieces.size() == 1)) {
    auto count = socket_.write_some(
      asio::buffer(from.rest().substr(0, max_at_once)), failure);
    from.offset += count;
    return count;
  }
  if (sealed_.empty()) {
    while (sealed_.size() < max_copied && !from.rest().empty()) {
      auto next = from.rest().substr(0, max_copied - sealed_.size());
      sealed_ += next;
      from.offset += next.size();
    }
    if (tls_) {
      tls_->send(sealed_);
      sealed_ = tls_->take_output();
    }
  }
  auto count = socket_.write_some(asio::buffer(sealed_), failure);
  sealed_ = sealed_.substr(count);
  return count;
}

void wire::write_next(const std::shared_ptr<write_queue>& queue) {
  constexpr size_t bytes_per_turn = 256 * limits::kib;
  auto& next = queue->front();
  auto self = shared_from_this();
  error_code failure;
  for (size_t sent = 0; !failure && (!sealed_.empty() || !next.rest().empty());
       sent += write_some(next, failure)) {
    if (sent >= bytes_per_turn) {
      write_later(queue);
      return;
    }
  }
  if (failure == asio::error::would_block) {
    socket_.async_wait(asio::socket_base::wait_write,
                       [self, queue](error_code) { self->write_later(queue); });
    return;
  }
  asio::post(socket_.get_executor(), [self, queue, failure] {
    auto on_written = std::move(queue->front().on_written);
    queue->pop_front();
    if (!queue->empty())
      self->write_next(queue);
    on_written(!failure && self->socket_.is_open());
  });
}

void wire::close() {
  is_over_ = true;
  error_code ignored;
  socket_.close(ignored);
  timer_.cancel();
  sealed_.clear();
  if (auto queue = outgoing_.lock())
    for (auto& each : *queue)
      each.pieces.clear();
}

// Each request moves the deadline three times, mostly to later. So the timer
// is left running, and looks at the deadline when it fires.
void wire::close_at(instant deadline) {
  close_at_ = deadline;
  if (deadline >= timer_at_)
    return;
  timer_.expires_at(timer_at_ = deadline);
  timer_.async_wait([weak = weak_from_this()](error_code was_replaced) {
    auto self = weak.lock();
    if (!self || was_replaced)
      return;
    self->timer_at_ = never;
    if (self->close_at_ <= instant::clock::now())
      self->close();
    else
      self->close_at(self->close_at_);
  });
}

} // namespace althing::detail::http
