#pragma once

#include "althing/ids.hpp"

#include <memory>
#include <utility>

namespace althing::detail {

/// A request to the journal that only a token's holder can have made. A
/// default-constructed one, which CAF needs to exist, is always refused.
template <class Body>
class authorized {
public:
  authorized() = default;

  const Body& body() const {
    return body_;
  }

private:
  friend class producer_token;
  friend class token_issuer;

  authorized(std::shared_ptr<const epoch> grant, Body body)
    : grant_(std::move(grant)), body_(std::move(body)) {
  }

  std::shared_ptr<const epoch> grant_;
  Body body_;
};

/// The exclusive right to append to the journal during one epoch.
class producer_token {
public:
  producer_token(const producer_token&) = delete;
  producer_token& operator=(const producer_token&) = delete;
  producer_token(producer_token&&) noexcept = default;
  producer_token& operator=(producer_token&&) noexcept = default;
  ~producer_token() = default;

  althing::epoch epoch() const {
    return grant_ ? *grant_ : althing::epoch{};
  }

  template <class Body>
  authorized<Body> authorize(Body body) const {
    return {grant_, std::move(body)};
  }

private:
  friend class token_issuer;

  explicit producer_token(std::shared_ptr<const althing::epoch> grant)
    : grant_(std::move(grant)) {
  }

  std::shared_ptr<const althing::epoch> grant_;
};

/// A journal's record of its one current token. Tokens are recognised by
/// identity, so one from another issuer is worthless whatever its epoch.
class token_issuer {
public:
  /// Ends the token before.
  producer_token issue(epoch granted) {
    current_ = std::make_shared<const epoch>(granted);
    return producer_token{current_};
  }

  void revoke() {
    current_.reset();
  }

  /// 0 if no token is out.
  epoch current() const {
    return current_ ? *current_ : epoch{};
  }

  template <class Body>
  bool accepts(const authorized<Body>& request) const {
    return current_ && request.grant_ == current_;
  }

private:
  std::shared_ptr<const epoch> current_;
};

} // namespace althing::detail
