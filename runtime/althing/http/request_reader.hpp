#pragma once

#include "althing/http/routes.hpp"

#include <memory>

namespace althing::detail::http {

/// Finds the requests in a connection's bytes.
class request_reader {
public:
  enum class stage {
    /// Nothing of the next request has come.
    idle,
    header,
    /// The header is whole. Nothing is set aside for the body before `advance`.
    awaiting_body,
    body,
    whole,
    /// `refusal` says why, and nothing can follow.
    unreadable,
  };

  request_reader();

  request_reader(const request_reader&) = delete;
  request_reader& operator=(const request_reader&) = delete;

  ~request_reader();

  void feed(std::string_view bytes) {
    buffer_.append(bytes);
  }

  size_t buffered() const {
    return buffer_.size();
  }

  /// Stops once at `awaiting_body` for each request that has a body.
  stage advance();

  /// From `awaiting_body` on. It lacks the body until that is `whole`.
  request& current() {
    return current_;
  }

  /// The most that the body can take.
  size_t body_bound() const;

  bool expects_continue() const;

  const response& refusal() const {
    return refusal_;
  }

  /// Goes on to the next request.
  void reset();

private:
  struct parser;

  stage refuse(response why);
  void take_header();

  std::unique_ptr<parser> parser_;
  std::string buffer_;
  request current_;
  response refusal_;
};

std::string_view reason_phrase(unsigned status);

} // namespace althing::detail::http
