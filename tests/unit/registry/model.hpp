#pragma once

// The registry's rules once more, as plainly as they can be written: no
// indexes, and a transaction that works on a copy.

#include "althing/errc.hpp"
#include "althing/pb/registry.pb.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace althing::testing {

struct model {
  using outcome = std::optional<errc>;

  struct key {
    std::string value;
    uint64_t revision;
    uint64_t owner;

    bool operator==(const key&) const = default;
  };

  struct claim {
    std::string lock;
    uint64_t session;
    std::string holder;
    bool is_shared;
    uint64_t token;
    int count;
    /// Only while it waits.
    int64_t deadline_ms;
  };

  struct session {
    int64_t ttl_ms;
    int64_t deadline_ms;
  };

  std::map<std::string, key> keys;
  std::map<uint64_t, session> sessions;
  /// In the order in which they were made.
  std::vector<claim> claims;
  uint64_t revision = 0;
  uint64_t last_session = 0;
  int64_t now_ms = 0;

  void advance_to(int64_t time_ms) {
    now_ms = time_ms;
    for (;;) {
      auto first = std::min_element(
        sessions.begin(), sessions.end(), [](auto& x, auto& y) {
          return x.second.deadline_ms < y.second.deadline_ms;
        });
      if (first == sessions.end() || first->second.deadline_ms >= now_ms)
        break;
      close(first->first);
    }
    revision += std::erase_if(claims, [this](const claim& x) {
      return x.token == 0 && x.deadline_ms < now_ms;
    });
    grant();
  }

  outcome apply(const pb::Request& request, uint64_t caller) {
    if (caller != 0 && !sessions.contains(caller))
      return errc::session_expired;
    auto holds = [&fence = request.fence()](const claim& x) {
      return x.lock == fence.lock() && x.token == fence.token() && x.token != 0;
    };
    if (request.has_fence()
        && std::none_of(claims.begin(), claims.end(), holds))
      return errc::fenced;
    auto next = *this;
    auto refused = next.run(request, caller);
    if (!refused)
      *this = std::move(next);
    grant();
    return refused;
  }

  static bool is_within(const std::string& name, const std::string& root) {
    return name == root || name.starts_with(root == "/" ? root : root + "/");
  }

private:
  outcome run(const pb::Request& request, uint64_t caller) {
    if (request.has_open_session()) {
      auto ttl = static_cast<int64_t>(request.open_session().ttl_ms());
      sessions[++last_session] = {ttl, now_ms + ttl};
    } else if (request.has_renew_session()) {
      sessions[caller].deadline_ms = now_ms + sessions[caller].ttl_ms;
    } else if (request.has_close_session()) {
      close(caller);
    } else if (request.has_acquire()) {
      return acquire(request.acquire(), caller);
    } else if (request.has_release()) {
      return release(request.release(), caller);
    } else {
      return write(request, caller);
    }
    return std::nullopt;
  }

  outcome write(const pb::Request& request, uint64_t caller) {
    auto before = keys;
    outcome refused;
    if (request.has_put())
      refused = put(request.put(), caller);
    else if (request.has_erase())
      refused = erase(request.erase(), caller);
    auto succeeded = true;
    for (const auto& x : request.txn().conditions())
      succeeded &= x.has_value() ? keys.contains(x.key())
                                     && keys[x.key()].value == x.value()
                                 : revision_of(x.key()) == x.revision();
    for (const auto& x :
         succeeded ? request.txn().then() : request.txn().otherwise())
      if (!refused && !x.has_get())
        refused = x.has_put() ? put(x.put(), caller) : erase(x.erase(), caller);
    revision += keys != before ? 1 : 0;
    return refused;
  }

  uint64_t revision_of(const std::string& name) {
    return keys.contains(name) ? keys[name].revision : 0;
  }

  outcome put(const pb::Put& request, uint64_t caller) {
    auto owner = request.type() == pb::EPHEMERAL ? caller : 0;
    if (auto found = keys.find(request.key()); found != keys.end()) {
      if ((found->second.owner == 0) != (owner == 0))
        return errc::type_mismatch;
      if (found->second.owner != owner)
        return errc::not_owner;
    }
    if (request.has_if_revision()
        && request.if_revision() != revision_of(request.key()))
      return errc::conflict;
    keys[request.key()] = {request.value(), revision + 1, owner};
    return std::nullopt;
  }

  outcome erase(const pb::Delete& request, uint64_t caller) {
    auto is_doomed = [&request](const auto& x) {
      return request.recursive() ? is_within(x.first, request.key())
                                 : x.first == request.key();
    };
    for (const auto& x : keys)
      if (is_doomed(x) && x.second.owner != 0 && x.second.owner != caller
          && !request.force())
        return errc::not_owner;
    if (request.has_if_revision()
        && request.if_revision() != revision_of(request.key()))
      return errc::conflict;
    std::erase_if(keys, is_doomed);
    return std::nullopt;
  }

  void close(uint64_t id) {
    auto removed = std::erase_if(
                     keys, [id](const auto& x) { return x.second.owner == id; })
                   + std::erase_if(
                     claims, [id](const claim& x) { return x.session == id; });
    revision += removed > 0 ? 1 : 0;
    sessions.erase(id);
  }

  auto find(const std::string& lock, uint64_t caller,
            const std::string& holder) {
    return std::find_if(claims.begin(), claims.end(), [&](const claim& x) {
      return x.lock == lock && x.session == caller && x.holder == holder;
    });
  }

  /// No earlier claim is in its way.
  bool is_next(const claim& wanted) const {
    for (const auto* x = claims.data(); x != &wanted; ++x)
      if (x->lock == wanted.lock
          && !(x->is_shared && wanted.is_shared && x->token != 0))
        return false;
    return true;
  }

  outcome acquire(const pb::Acquire& request, uint64_t caller) {
    const auto& lock = request.lock();
    if (request.mode() == pb::Acquire::PREEMPT)
      std::erase_if(claims, [&](const claim& x) {
        auto is_own = x.session == caller && x.holder == request.holder();
        return x.lock == lock && !(is_own && x.token != 0 && !x.is_shared);
      });
    auto is_shared = request.mode() == pb::Acquire::SHARED;
    auto own = find(lock, caller, request.holder());
    ++revision;
    if (own == claims.end()) {
      own = claims.insert(own,
                          {lock, caller, request.holder(), is_shared, 0, 0, 0});
      own->token = is_next(*own) ? revision : 0;
    }
    if ((own->is_shared && !is_shared)
        || (own->token == 0 && request.wait_ms() == 0))
      return errc::lock_held;
    ++own->count;
    own->deadline_ms = std::max(
      own->deadline_ms, now_ms + static_cast<int64_t>(request.wait_ms()));
    return std::nullopt;
  }

  outcome release(const pb::Release& request, uint64_t caller) {
    auto own = find(request.lock(), caller, request.holder());
    if (own == claims.end())
      return errc::not_lock_owner;
    if (own->token == 0 || --own->count == 0)
      claims.erase(own);
    ++revision;
    return std::nullopt;
  }

  void grant() {
    std::stable_sort(
      claims.begin(), claims.end(),
      [](const claim& x, const claim& y) { return x.lock < y.lock; });
    for (auto& each : claims)
      if (each.token == 0 && is_next(each))
        each.token = ++revision;
  }
};

} // namespace althing::testing
