#include "althing/http/connection.hpp"

#include "althing/coordination/lock_claim.hpp"
#include "althing/http/json.hpp"
#include "althing/http/preconditions.hpp"
#include "althing/http/request_reader.hpp"
#include "althing/http/streams.hpp"
#include "althing/requests/operations.hpp"

#include <absl/strings/str_cat.h>
#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>

namespace althing::detail::http {

namespace {

/// For the next request to begin, and for the client to take a response.
constexpr timespan idle_timeout = 60s;

/// From a request's first byte, or from the connection's.
constexpr timespan header_timeout = 10s;
constexpr timespan body_timeout = 30s;

/// Closing with unread input would reset the connection and lose the response.
constexpr timespan linger_timeout = 2s;

/// In each direction, over all connections.
constexpr size_t max_buffered_bytes = 128 * limits::mib;

/// A body this small is taken whatever the others hold.
constexpr size_t small_body_bytes = 4 * limits::kib;

class connection : public std::enable_shared_from_this<connection>,
                   public stream_sink {
public:
  connection(boost::asio::ip::tcp::socket socket, shared_state& shared)
    : wire_(std::make_shared<wire>(
      std::move(socket), shared.is_probe ? nullptr : shared.credentials.get(),
      *shared.background)),
      shared_(shared) {
    ++shared_.node.stats->http_connections;
  }

  connection(const connection&) = delete;
  connection& operator=(const connection&) = delete;

  ~connection() override {
    --shared_.node.stats->http_connections;
    end_sending();
    enter(phase::closing);
    if (link_) {
      link_->users.erase(this);
      link_->unused_since = shared_.node.now();
    }
  }

  void begin() {
    wait_at_most(header_timeout);
    listen();
  }

private:
  enum class phase {
    idle,
    reading,
    answering,
    /// For a lock, which a client that has left must not be granted.
    waiting,
    streaming,
    closing,
  };

  void enter(phase next) {
    auto is_busy = [](phase x) {
      return x == phase::answering || x == phase::waiting
             || x == phase::streaming;
    };
    shared_.busy -= is_busy(std::exchange(phase_, next)) ? 1 : 0;
    shared_.busy += is_busy(next) ? 1 : 0;
  }

  void wait_at_most(timespan limit) {
    wire_->close_at(shared_.node.now() + limit);
  }

  void listen() {
    wire_->read([self = shared_from_this()](std::string_view bytes) {
      self->on_input(bytes);
    });
  }

  void on_input(std::string_view bytes) {
    // A watcher says nothing more, so even input means that it has left.
    if (phase_ == phase::streaming) {
      abort();
    } else if (bytes.empty() && phase_ == phase::reading) {
      refuse_and_close(respond_with(
        reject::invalid_argument("request", "must be HTTP: it was cut short")));
    } else if (bytes.empty()) {
      claim_.reset();
    } else if (phase_ == phase::closing) {
      listen();
    } else {
      reader_.feed(bytes);
      if (phase_ == phase::idle || phase_ == phase::reading)
        read_request();
      else if (phase_ == phase::waiting
               && reader_.buffered() <= small_body_bytes)
        listen();
    }
  }

  void read_request() {
    using stage = request_reader::stage;
    auto reached = reader_.advance();
    if (reached == stage::awaiting_body) {
      if (!admit_body())
        return;
      reached = reader_.advance();
    }
    if (reached == stage::whole) {
      on_request(reader_.current());
    } else if (reached == stage::unreadable) {
      refuse_and_close(reader_.refusal());
    } else {
      if (reached != stage::idle && phase_ == phase::idle) {
        enter(phase::reading);
        wait_at_most(header_timeout);
      }
      listen();
    }
  }

  bool admit_body() {
    auto bytes = reader_.body_bound();
    // A few large bodies must not keep all ordinary ones out.
    auto room = bytes > 64 * limits::kib ? max_buffered_bytes / 4 * 3
                                         : max_buffered_bytes;
    if (bytes > small_body_bytes && *shared_.incoming + bytes > room) {
      refuse_and_close(respond_with(reject::with(errc::overloaded)));
      return false;
    }
    body_cost_.emplace(shared_.incoming, bytes);
    enter(phase::reading);
    wait_at_most(body_timeout);
    if (reader_.expects_continue())
      wire_->write({own_text("HTTP/1.1 100 Continue\r\n\r\n")}, false,
                   [](bool) {});
    return true;
  }

  void refuse_and_close(const response& refusal) {
    keeps_alive_ = false;
    is_head_ = false;
    respond_alone(refusal);
  }

  /// For an answer that the registry has had no part in.
  void respond_alone(const response& answer) {
    if (answer.error)
      shared_.node.stats->count_rejection(*answer.error);
    if (answer.error == errc::forbidden && wire_->peer() != nullptr)
      shared_.links->log_refusal(
        wire_->peer()->text() + ": "
        + json::parse(answer.body).value("message", ""));
    respond(answer);
  }

  void on_request(request& incoming) {
    if (auto refused = check_certificate()) {
      refuse_and_close(respond_with(*refused));
      return;
    }
    enter(phase::answering);
    wire_->close_at(never);
    is_head_ = incoming.method == "HEAD";
    is_modern_ = incoming.is_modern;
    keeps_alive_ = incoming.keeps_alive;
    if (auto refused
        = shared_.is_probe ? std::nullopt : shared_.guard.check(incoming)) {
      respond_alone(respond_with(*refused));
      return;
    }
    auto routed
      = route(std::move(incoming), {shared_.node, shared_.credentials.get(),
                                    shared_.is_probe, wire_->peer()});
    auto* wanted = std::get_if<call>(&routed);
    if (wanted == nullptr)
      respond_alone(std::get<response>(routed));
    else if (wanted->request.has_change_rights())
      change_rights(std::move(*wanted));
    else if (wanted->request.has_acquire())
      acquire(std::move(*wanted));
    else if (wanted->is_stream)
      source_ = open_stream(registry(), shared_.streams,
                            std::move(wanted->request), shared_from_this());
    else if (wanted->conditions)
      write_if(registry(), std::move(wanted->request),
               std::move(*wanted->conditions),
               responder(std::move(wanted->render)));
    else
      ask(std::move(*wanted));
  }

  bool has_expired() const {
    return wire_->peer() != nullptr && wire_->peer()->has_expired();
  }

  rejection check_certificate() const {
    const auto* peer = wire_->peer();
    if (peer == nullptr)
      return std::nullopt;
    if (peer->has_expired())
      return reject::with(errc::forbidden, "the certificate has expired");
    if (auto rights = shared_.node.rights.get();
        rights && rights->is_revoked(peer->fingerprint))
      return reject::with(errc::forbidden,
                          "the certificate of " + peer->text() + " is revoked");
    return std::nullopt;
  }

  caller& registry() {
    if (link_)
      return link_->registry();
    channel::owner own{.is_admin = !shared_.is_probe};
    if (const auto* peer = wire_->peer())
      own = {peer->kind == tls::holder_kind::admin, peer->proof()};
    link_ = shared_.links->link_of(own);
    link_->users.insert(this);
    return link_->registry();
  }

  caller::reply_handler responder(std::function<response(pb::Reply&)> render) {
    return [self = shared_from_this(),
            render = std::move(render)](pb::Reply& reply) {
      self->respond(reply.has_error() ? respond_with(reply.error())
                                      : render(reply));
    };
  }

  void ask(call wanted) {
    auto respond_to = responder(std::move(wanted.render));
    // Only now is the size of an answer known, and a read can still be refused.
    auto is_read
      = !takes_effect_once(wanted.request) && !wanted.request.has_call();
    registry().call(std::move(wanted.request),
                    [&shared = shared_, respond_to = std::move(respond_to),
                     is_read](pb::Reply& reply) {
                      if (is_read && *shared.outgoing > max_buffered_bytes
                          && reply.ByteSizeLong() > small_body_bytes) {
                        shared.node.stats->count_rejection(errc::overloaded);
                        *reply.mutable_error() = reject::with(errc::overloaded);
                      }
                      respond_to(reply);
                    });
  }

  /// It is answered once the members go by it.
  void change_rights(call wanted) {
    registry().call(std::move(wanted.request),
                    [this, respond_to = responder(std::move(wanted.render))](
                      pb::Reply& reply) {
                      if (reply.has_error()) {
                        respond_to(reply);
                        return;
                      }
                      pb::Request wait;
                      wait.set_await_rights(reply.revision());
                      registry().call(std::move(wait),
                                      [respond_to, reply](pb::Reply&) mutable {
                                        respond_to(reply);
                                      });
                    });
  }

  void acquire(call wanted) {
    if (wanted.request.acquire().wait_ms() > 0) {
      enter(phase::waiting);
      listen();
    }
    // The task holds this connection until the task is dropped.
    claim_ = lock_claim::start(
      registry(), std::move(wanted.request),
      lock_claim::handlers{responder(std::move(wanted.render))});
  }

  const std::string& date() const {
    auto& [text, second] = shared_.date;
    if (auto now = std::time(nullptr); std::exchange(second, now) != now)
      text = fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(now));
    return text;
  }

  std::string head_of(const response& answer) const {
    std::string head;
    head.reserve(512);
    absl::StrAppend(
      &head, "HTTP/1.1 ", answer.status, " ",
      std::string{reason_phrase(answer.status)}, "\r\nDate: ", date(),
      "\r\nContent-Type: ", answer.content_type, "\r\nCache-Control: ",
      answer.may_be_stored ? "private, no-cache" : "no-store",
      "\r\nConnection: ", keeps_alive_ ? "keep-alive" : "close",
      "\r\nX-Content-Type-Options: nosniff\r\n");
    for (const auto& [name, value] : answer.headers)
      absl::StrAppend(&head, name, ": ", value, "\r\n");
    return head;
  }

  void respond(const response& answer) {
    enter(phase::answering);
    auto bytes = head_of(answer);
    absl::StrAppend(&bytes, "Content-Length: ", answer.body.size(), "\r\n\r\n");
    if (!is_head_ && answer.status != not_modified)
      bytes += answer.body;
    write({own_text(std::move(bytes))}, false, &connection::on_responded);
  }

  shared_text own_text(std::string bytes) const {
    return share(std::move(bytes), shared_.outgoing);
  }

  void write(text_pieces bytes, bool is_stream, void (connection::*next)()) {
    body_cost_.reset();
    wait_at_most(idle_timeout);
    ++writes_;
    wire_->write(std::move(bytes), is_stream,
                 [self = shared_from_this(), next](bool has_worked) {
                   if (--self->writes_ == 0)
                     self->end_sending();
                   if (has_worked)
                     ((*self).*next)();
                   else
                     self->abort();
                 });
  }

  /// Streams that are not being read make room for those that are.
  void begin_sending() {
    auto& all = shared_.sending;
    if (!place_in_sending_)
      place_in_sending_ = all.insert(all.end(), this);
    while (*shared_.streams.unsent > max_buffered_bytes && all.front() != this)
      all.front()->abort();
  }

  void end_sending() {
    if (auto place = std::exchange(place_in_sending_, std::nullopt))
      shared_.sending.erase(*place);
  }

  void on_responded() {
    claim_.reset();
    source_.reset();
    reader_.reset();
    if (keeps_alive_) {
      enter(phase::idle);
      read_request();
      return;
    }
    enter(phase::closing);
    wire_->finish();
    wait_at_most(linger_timeout);
    listen();
  }

  // The next piece of a stream comes only when this one has been written.

  void refuse_stream(const pb::Error& reason) override {
    respond(respond_with(reason));
  }

  void begin_stream(const response& head) override {
    keeps_alive_ = false;
    // nginx would otherwise hold events back until it has a buffer full.
    auto bytes = own_text(
      head_of(head) + "X-Accel-Buffering: no\r\n"
      + (is_modern_ ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n"));
    if (is_head_) {
      write({bytes}, false, &connection::on_responded);
      return;
    }
    enter(phase::streaming);
    auto pieces = chunk_of({own_text(head.body)});
    pieces.insert(pieces.begin(), bytes);
    write(std::move(pieces), false, &connection::on_streamed);
    listen();
  }

  void continue_stream(text_pieces bytes, bool is_last) override {
    if (phase_ != phase::streaming)
      return;
    if (has_expired()) {
      abort();
      return;
    }
    auto pieces = chunk_of(std::move(bytes));
    if (is_last)
      enter(phase::answering);
    if (is_last && is_modern_)
      pieces.push_back(own_text("0\r\n\r\n"));
    write(std::move(pieces), true,
          is_last ? &connection::on_responded : &connection::on_piece_written);
    begin_sending();
  }

  void keep_alive() override {
    if (phase_ == phase::streaming && writes_ == 0)
      write(chunk_of({own_text(" ")}), true, &connection::on_streamed);
  }

  text_pieces chunk_of(text_pieces bytes) const {
    size_t size = 0;
    for (const auto& each : bytes)
      size += each->size();
    // An empty chunk would end the response.
    if (is_modern_ && size > 0) {
      bytes.insert(bytes.begin(), own_text(fmt::format("{:x}\r\n", size)));
      bytes.push_back(own_text("\r\n"));
    }
    return bytes;
  }

  void on_streamed() {
    if (writes_ == 0 && phase_ == phase::streaming)
      wire_->close_at(never);
  }

  void on_piece_written() {
    on_streamed();
    if (source_)
      source_->acknowledge();
  }

  void abort() override {
    auto self = shared_from_this();
    end_sending();
    enter(phase::closing);
    claim_.reset();
    source_.reset();
    wire_->close();
  }

  std::shared_ptr<wire> wire_;
  shared_state& shared_;
  /// Null until the first request. The tasks below use it to their end.
  std::shared_ptr<registry_link> link_;
  request_reader reader_;
  phase phase_ = phase::idle;
  std::optional<charge> body_cost_;
  size_t writes_ = 0;
  std::optional<std::list<stream_sink*>::iterator> place_in_sending_;
  bool is_head_ = false;
  /// HTTP/1.1, which knows chunks.
  bool is_modern_ = true;
  bool keeps_alive_ = false;
  std::shared_ptr<lock_claim> claim_;
  std::shared_ptr<stream_source> source_;
};

} // namespace

void serve(boost::asio::ip::tcp::socket socket, shared_state& shared) {
  std::make_shared<connection>(std::move(socket), shared)->begin();
}

} // namespace althing::detail::http
