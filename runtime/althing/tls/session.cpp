#include "althing/tls/session.hpp"

#include "althing/detail/check.hpp"
#include "althing/tls/openssl.hpp"

namespace althing::detail::tls {

namespace {

constexpr size_t record_bytes = size_t{16} * 1024;

std::string explain(SSL* ssl) {
  if (auto verdict = SSL_get_verify_result(ssl); verdict != X509_V_OK)
    return std::string{"its certificate is refused: "}
           + X509_verify_cert_error_string(verdict);
  auto reason = ERR_GET_REASON(ERR_peek_error());
  if (reason == SSL_R_WRONG_VERSION_NUMBER || reason == SSL_R_HTTP_REQUEST)
    return "it does not speak TLS";
  if (reason > SSL_AD_REASON_OFFSET)
    return std::string{"it refuses the connection: "}
           + SSL_alert_desc_string_long(reason - SSL_AD_REASON_OFFSET);
  return take_error();
}

} // namespace

session::session(credentials& own, bool was_accepted)
  : ssl_(SSL_new(own.context().get())) {
  ALTHING_CHECK(ssl_ != nullptr);
  SSL_set_bio(ssl_, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  if (was_accepted) {
    SSL_set_accept_state(ssl_);
  } else {
    SSL_set_connect_state(ssl_);
    ERR_clear_error();
    check(SSL_do_handshake(ssl_));
  }
}

session::~session() {
  SSL_free(ssl_);
}

bool session::check(int result) {
  auto error = SSL_get_error(ssl_, result);
  if (error == SSL_ERROR_NONE || error == SSL_ERROR_WANT_READ)
    return true;
  if (error != SSL_ERROR_ZERO_RETURN)
    failure_ = explain(ssl_);
  ERR_clear_error();
  return false;
}

bool session::receive(std::string_view bytes, std::string& plain) {
  ERR_clear_error();
  BIO_write(SSL_get_rbio(ssl_), bytes.data(), static_cast<int>(bytes.size()));
  if (!peer_) {
    if (auto result = SSL_do_handshake(ssl_); result != 1)
      return check(result);
    peer_ = identity_in(SSL_get0_peer_certificate(ssl_));
    send(std::exchange(unsent_, {}));
  }
  for (std::array<char, record_bytes> record;;) {
    auto count = SSL_read(ssl_, record.data(), static_cast<int>(record.size()));
    if (count <= 0)
      return check(count);
    plain.append(record.data(), static_cast<size_t>(count));
  }
}

void session::send(std::string_view plain) {
  if (!peer_) {
    unsent_ += plain;
  } else if (size_t written = 0; !plain.empty()) {
    SSL_write_ex(ssl_, plain.data(), plain.size(), &written);
    ERR_clear_error();
  }
}

void session::finish() {
  if (peer_ && failure_.empty())
    SSL_shutdown(ssl_);
  ERR_clear_error();
}

std::string session::take_output() {
  auto bytes = drain(SSL_get_wbio(ssl_));
  // The buffer would keep its largest size for as long as the connection lasts.
  if (bytes.size() > 16 * record_bytes)
    SSL_set0_wbio(ssl_, BIO_new(BIO_s_mem()));
  return bytes;
}

} // namespace althing::detail::tls
