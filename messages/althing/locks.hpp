#pragma once

#include "althing/watches.hpp"

namespace althing {

enum class lock_mode : uint8_t {
  exclusive,
  /// Beside other shared holders, but never ahead of a waiter.
  shared,
  /// Exclusive and at once: evicts all holders and waiters.
  preempt,
};

/// For `acquire_request::wait`.
constexpr timespan forever = timespan::max();

/// A holder of a lock, or a waiter for it.
struct claim {
  session_id session{};
  std::string holder{};
  /// 0 while it waits.
  revision token{};
  std::string value{};
  lock_mode mode = lock_mode::exclusive;
  /// How many releases it takes.
  uint64_t count = 0;
};

struct lock_info {
  std::string lock{};
  std::vector<claim> holders{};
  /// In the order in which they will be granted.
  std::vector<claim> waiters{};
};

struct grant {
  std::string lock{};
  /// Above every earlier token, of any lock.
  revision token{};
  std::string holder{};

  althing::fence fence() const {
    return {lock, token};
  }
};

/// Refused with `lock_held`. To cancel a wait, release its holder name.
struct acquire_request {
  using result = grant;

  /// A path, like a key, whose leading '/' is optional.
  std::string lock{};
  althing::session session{};
  lock_mode mode = lock_mode::exclusive;
  /// How long to queue. It comes on top of `options.timeout`.
  timespan wait{};
  /// The same session and name re-enter the lock. By default, a unique name.
  std::string holder{};
  /// Shown to observers. On re-entry, an empty one keeps the one before.
  std::string value{};
  /// Releases the lock, or ends the wait, when the sender terminates. The
  /// sender gets `lock_lost` if it is evicted and, if the session is one that
  /// this actor keeps, its `session_changed`.
  bool tied = false;
  call_options options{};
};

/// Undoes one acquire. Anyone but the holder gets `not_lock_owner`.
struct release_request {
  using result = empty_result;

  std::string lock{};
  std::optional<althing::session> session{};
  /// Needed only if the session has several.
  std::string holder{};
  /// Evicts the named holder, or all holders, of any session.
  bool force = false;
  call_options options{};
};

/// A lock that nobody holds is `not_found`.
struct get_lock_request {
  using result = lock_info;

  std::string lock{};
  bool stale = false;
  call_options options{};
};

struct locks_result {
  std::vector<lock_info> locks{};
  bool more = false;
};

struct locks_request {
  using result = locks_result;

  uint64_t limit = limits::default_page_entries;
  /// The last lock of the page before.
  std::string after{};
  bool stale = false;
  call_options options{};
};

/// The holder was evicted, or its session or its node has ended.
struct lock_lost {
  althing::grant grant{};
};

/// The sender gets a `lock_info` now and after each change, until it cancels
/// the watch or terminates.
struct observe_lock_request {
  using result = watch_started;

  std::string lock{};
  call_options options{};
};

/// Makes the sender a candidate, with a session of its own, until it resigns or
/// terminates. It gets `elected` and `stand_by` in turn, and after losing its
/// place it stands again by itself.
struct campaign_request {
  using result = empty_result;

  std::string lock{};
  /// Such as the candidate's address.
  std::string value{};
  timespan ttl = limits::default_ttl;
};

/// Stop acting before you send it: a successor may be elected at once.
struct resign_request {
  using result = empty_result;

  std::string lock{};
};

struct elected {
  althing::grant grant{};
};

/// Stop acting at once: another candidate may soon be elected.
struct stand_by {
  std::string lock{};
};

} // namespace althing
