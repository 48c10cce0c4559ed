#include "althing/http/connection.hpp"

#include "althing/coordination/lock_claim.hpp"
#include "althing/coordination/lock_observer.hpp"
#include "althing/detail/rejections.hpp"
#include "althing/http/json.hpp"
#include "althing/limits.hpp"

#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <fmt/core.h>

namespace althing::detail::http {

namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;

/// For the next request to arrive, and for the client to take a response.
constexpr timespan io_timeout = 60s;

/// Closing with unread input would reset the connection and lose the response.
constexpr timespan linger_timeout = 2s;

constexpr uint32_t max_header_bytes = 16 * limits::kib;

class connection : public std::enable_shared_from_this<connection> {
public:
  connection(asio::ip::tcp::socket socket, shared_state& shared)
    : stream_(std::move(socket)), shared_(shared) {
    ++shared_.connections;
  }

  connection(const connection&) = delete;
  connection& operator=(const connection&) = delete;

  ~connection() {
    --shared_.connections;
    set_busy(false);
  }

  void read_request() {
    set_busy(false);
    parser_.emplace();
    parser_->header_limit(max_header_bytes);
    parser_->body_limit(limits::request_bytes);
    stream_.expires_after(io_timeout);
    beast::http::async_read_header(stream_, buffer_, *parser_,
                                   then(&connection::on_header));
  }

private:
  using step = void (connection::*)(beast::error_code);

  /// One handler type for all steps keeps Beast's templates from multiplying.
  struct continuation {
    std::shared_ptr<connection> self;
    step next;

    void operator()(beast::error_code failure, size_t) const {
      ((*self).*next)(failure);
    }
  };

  continuation then(step next) {
    return {shared_from_this(), next};
  }

  void on_header(beast::error_code failure) {
    if (failure)
      on_request(failure);
    else if (beast::iequals(parser_->get()[beast::http::field::expect],
                            "100-continue"))
      write("HTTP/1.1 100 Continue\r\n\r\n", &connection::read_body);
    else
      read_body({});
  }

  void read_body(beast::error_code failure) {
    if (failure || parser_->is_done())
      on_request(failure);
    else
      beast::http::async_read(stream_, buffer_, *parser_,
                              then(&connection::on_request));
  }

  void on_request(beast::error_code failure) {
    auto& message = parser_->get();
    is_head_ = message.method() == beast::http::verb::head;
    is_modern_ = message.version() >= 11;
    keeps_alive_ = !failure && message.keep_alive();
    if (failure) {
      refuse_unreadable(failure);
      return;
    }
    set_busy(true);
    auto routed = route(
      {std::string{message.method_string()}, std::string{message.target()},
       std::string{message["Althing-Session"]},
       std::string{message["Idempotency-Key"]}, std::move(message.body())},
      shared_.node);
    auto* wanted = std::get_if<call>(&routed);
    if (wanted == nullptr)
      respond(std::get<response>(routed));
    else if (wanted->request.has_acquire())
      acquire(std::move(*wanted));
    else if (!wanted->is_stream)
      ask(std::move(*wanted));
    else if (wanted->request.has_watch())
      watch(std::move(wanted->request));
    else
      observe(std::move(wanted->request));
  }

  void refuse_unreadable(beast::error_code failure) {
    using error = beast::http::error;
    if (failure == error::body_limit)
      respond(refuse_body_of(std::string{parser_->get().target()}));
    else if (failure == error::header_limit)
      respond(respond_with(reject::too_large("the header", max_header_bytes)));
    else if (failure.category() == make_error_code(error::bad_method).category()
             && failure != error::end_of_stream)
      respond(respond_with(reject::invalid_argument(
        "request", "must be HTTP: " + failure.message())));
  }

  void ask(call wanted) {
    shared_.registry.call(
      std::move(wanted.request),
      [self = shared_from_this(),
       render = std::move(wanted.render)](pb::Reply& reply) {
        self->respond(reply.has_error() ? respond_with(reply.error())
                                        : render(reply));
      });
  }

  void acquire(call wanted) {
    // The task holds this connection until the task is dropped.
    auto decided = [self = shared_from_this(),
                    render = std::move(wanted.render)](pb::Reply& reply) {
      beast::error_code ignored;
      self->stream_.socket().cancel(ignored);
      self->respond(reply.has_error() ? respond_with(reply.error())
                                      : render(reply));
    };
    // A client that hangs up must not be granted a lock that it never hears of.
    if (wanted.request.acquire().wait_ms() > 0)
      stream_.socket().async_wait(
        asio::socket_base::wait_read,
        [self = shared_from_this()](beast::error_code failure) {
          if (!failure && self->stream_.socket().available(failure) == 0)
            self->claim_.reset();
        });
    claim_ = lock_claim::start(shared_.registry, std::move(wanted.request),
                               lock_claim::handlers{decided});
  }

  std::string head_of(const response& answer) const {
    auto status = beast::http::int_to_status(answer.status);
    auto head = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nConnection: {}\r\n", answer.status,
      std::string{beast::http::obsolete_reason(status)}, answer.content_type,
      keeps_alive_ ? "keep-alive" : "close");
    for (const auto& [name, value] : answer.headers)
      head += fmt::format("{}: {}\r\n", name, value);
    return head;
  }

  void respond(const response& answer) {
    auto bytes = fmt::format("{}Content-Length: {}\r\n\r\n", head_of(answer),
                             answer.body.size());
    write(is_head_ ? std::move(bytes) : std::move(bytes) + answer.body,
          &connection::on_responded);
  }

  void write(std::string bytes, step next) {
    outgoing_ = std::move(bytes);
    stream_.expires_after(io_timeout);
    asio::async_write(stream_, asio::buffer(outgoing_), then(next));
  }

  void on_responded(beast::error_code failure) {
    claim_.reset();
    observer_.reset();
    outgoing_ = std::string{};
    if (!failure && keeps_alive_) {
      read_request();
      return;
    }
    set_busy(false);
    stream_.socket().shutdown(asio::socket_base::shutdown_send, failure);
    stream_.expires_after(linger_timeout);
    discard_input(failure);
  }

  void discard_input(beast::error_code failure) {
    buffer_.clear();
    if (!failure)
      stream_.async_read_some(buffer_.prepare(16 * limits::kib),
                              then(&connection::discard_input));
  }

  // -- watches: the next batch comes only when this one has been written
  // -------

  void watch(pb::Request request) {
    watch_ = shared_.registry.watch(
      std::move(request),
      [self = shared_from_this()](pb::Reply& reply) {
        self->on_start(reply, progress_line(reply.revision()));
      },
      [self = shared_from_this()](pb::WatchBatch& batch) {
        self->owes_acknowledgement_ = true;
        self->is_ending_ = batch.has_error();
        self->stream(to_lines(batch));
      });
  }

  void observe(pb::Request request) {
    lock_observer::handlers on;
    on.outlasts_outages = false;
    on.started = [self = shared_from_this()](pb::Reply& reply) {
      self->on_start(reply, {});
    };
    on.changed = [this](const std::vector<pb::Lock>& states) {
      std::string lines;
      for (const auto& state : states)
        lines += to_line(to_json(state));
      owes_acknowledgement_ = true;
      stream(lines);
    };
    on.ended = [this](const pb::Error& reason) {
      is_ending_ = true;
      stream(to_line(to_json(reason)));
    };
    observer_ = lock_observer::start(shared_.registry, std::move(request),
                                     std::move(on));
  }

  void on_start(const pb::Reply& reply, const std::string& first_line) {
    if (reply.has_error()) {
      respond(respond_with(reply.error()));
      return;
    }
    keeps_alive_ = false;
    queued_ = head_of({.content_type = "application/x-ndjson"})
              + (is_modern_ ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n");
    if (is_head_) {
      shared_.registry.cancel(watch_);
      observer_.reset();
      write(std::move(queued_), &connection::on_responded);
      return;
    }
    stream(first_line);
    // A watcher says nothing more, so input means that it has left.
    stream_.socket().async_wait(
      asio::socket_base::wait_read,
      [self = shared_from_this()](beast::error_code) { self->end_stream(); });
  }

  void stream(const std::string& lines) {
    // An empty chunk would end the response.
    queued_ += is_modern_ && !lines.empty()
                 ? fmt::format("{:x}\r\n{}\r\n{}", lines.size(), lines,
                               is_ending_ ? "0\r\n\r\n" : "")
                 : lines;
    if (outgoing_.empty())
      write(std::exchange(queued_, {}), &connection::on_streamed);
  }

  void on_streamed(beast::error_code failure) {
    outgoing_ = std::string{};
    if (!failure && !queued_.empty())
      write(std::exchange(queued_, {}), &connection::on_streamed);
    else if (failure || is_ending_)
      end_stream();
    else if (std::exchange(owes_acknowledgement_, false))
      acknowledge();
  }

  void acknowledge() {
    if (observer_)
      observer_->acknowledge();
    else
      shared_.registry.acknowledge(watch_);
  }

  void end_stream() {
    shared_.registry.cancel(watch_);
    observer_.reset();
    stream_.close();
  }

  void set_busy(bool is_busy) {
    shared_.busy -= std::exchange(is_busy_, is_busy) ? 1 : 0;
    shared_.busy += is_busy ? 1 : 0;
  }

  beast::tcp_stream stream_;
  shared_state& shared_;
  beast::flat_buffer buffer_{size_t{4} * max_header_bytes};
  std::optional<beast::http::request_parser<beast::http::string_body>> parser_;
  std::string outgoing_;
  bool is_busy_ = false;
  bool is_head_ = false;
  /// HTTP/1.1, which knows chunks.
  bool is_modern_ = true;
  bool keeps_alive_ = false;

  std::shared_ptr<lock_claim> claim_;
  std::shared_ptr<lock_observer> observer_;
  uint64_t watch_ = 0;
  std::string queued_;
  bool owes_acknowledgement_ = false;
  bool is_ending_ = false;
};

} // namespace

void serve(asio::ip::tcp::socket socket, shared_state& shared) {
  beast::error_code ignored;
  socket.set_option(asio::ip::tcp::no_delay{true}, ignored);
  std::make_shared<connection>(std::move(socket), shared)->read_request();
}

} // namespace althing::detail::http
