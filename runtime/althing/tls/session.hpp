#pragma once

#include "althing/tls/credentials.hpp"

#include <optional>

namespace althing::detail::tls {

/// One end of a TLS connection, without any I/O. Send its output after each
/// call.
class session {
public:
  session(credentials& own, bool was_accepted);

  session(const session&) = delete;
  session& operator=(const session&) = delete;

  ~session();

  /// Appends to `plain`. Returns false once the session is over.
  bool receive(std::string_view bytes, std::string& plain);

  /// It waits for the handshake if need be.
  void send(std::string_view plain);

  /// Tells the other side that nothing was cut off.
  void finish();

  std::string take_output();

  /// Set once the other side has proved it.
  const std::optional<identity>& peer() const {
    return peer_;
  }

  /// Why it is over; empty if the other side has just closed it.
  const std::string& failure() const {
    return failure_;
  }

private:
  /// Returns whether more may come.
  bool check(int result);

  SSL* ssl_;
  std::optional<identity> peer_;
  std::string unsent_;
  std::string failure_;
};

} // namespace althing::detail::tls
