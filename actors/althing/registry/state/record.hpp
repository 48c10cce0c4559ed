#pragma once

#include "althing/detail/check.hpp"
#include "althing/ids.hpp"
#include "althing/pb/registry.pb.h"

#include <string_view>
#include <utility>

namespace althing::detail {

/// One version of a key. It never changes, so the keys, the history, watches
/// and snapshots all share it. Its bytes follow it in the same allocation,
/// which takes a quarter less memory than two strings would.
class record {
public:
  /// The bookkeeping that its weight includes.
  static constexpr size_t overhead = 64;

  const althing::revision revision;
  /// Set for ephemeral keys.
  const session_id owner;

  record(const record&) = delete;
  record& operator=(const record&) = delete;

  std::string_view key() const {
    return {reinterpret_cast<const char*>(this + 1), key_size_};
  }

  std::string_view value() const {
    return {key().end(), value_size_};
  }

  /// For the values that the registry itself has written.
  template <class Message>
  Message parse() const {
    Message message;
    ALTHING_CHECK(
      message.ParseFromArray(value().data(), static_cast<int>(value_size_)));
    return message;
  }

  /// What it counts toward the quota and other bounds.
  size_t weight() const {
    return overhead + key_size_ + value_size_;
  }

  /// Of all that it holds. The state's hash includes the sum of these.
  uint32_t hash() const {
    return hash_;
  }

  void copy_to(pb::Entry& entry) const;

private:
  friend class record_ptr;

  record(std::string_view key, std::string_view value, althing::revision at,
         session_id owned_by);

  uint32_t key_size_;
  uint32_t value_size_;
  uint32_t hash_;
  uint32_t references_ = 1;
};

/// Shares a record, but not between actors: the count is not atomic.
class record_ptr {
public:
  record_ptr(std::nullptr_t = nullptr) {
  }

  record_ptr(std::string_view key, std::string_view value, revision at,
             session_id owner);

  explicit record_ptr(const pb::Entry& entry)
    : record_ptr(entry.key(), entry.value(), revision{entry.revision()},
                 session_id{entry.owner()}) {
  }

  record_ptr(const record_ptr& other) : record_(other.record_) {
    if (record_ != nullptr)
      ++record_->references_;
  }

  record_ptr(record_ptr&& other) noexcept
    : record_(std::exchange(other.record_, nullptr)) {
  }

  record_ptr& operator=(record_ptr other) noexcept {
    std::swap(record_, other.record_);
    return *this;
  }

  ~record_ptr() {
    if (record_ != nullptr && --record_->references_ == 0)
      destroy(record_);
  }

  const record& operator*() const {
    return *record_;
  }

  const record* operator->() const {
    return record_;
  }

  /// Starts to fetch the record's key into the cache.
  void prefetch() const {
    __builtin_prefetch(record_);
    __builtin_prefetch(record_ + 1);
  }

  explicit operator bool() const {
    return record_ != nullptr;
  }

  friend bool operator==(const record_ptr&, const record_ptr&) = default;

private:
  static void destroy(record* unused);

  record* record_ = nullptr;
};

} // namespace althing::detail
