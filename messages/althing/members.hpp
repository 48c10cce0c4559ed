#pragma once

#include "althing/calls.hpp"
#include "althing/ids.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace althing {

enum class member_role : uint8_t {
  /// Stores the journal, and may lead.
  voter,
  worker,
};

enum class member_status : uint8_t {
  up,
  /// A voter without a live session. Such a worker is not listed at all.
  down,
  /// Live, but it hands its instances over and takes no more.
  draining,
};

using label_map = std::map<std::string, std::string>;

struct node_address {
  std::string name{};
  /// HOST:PORT of the native protocol.
  std::string address{};
  /// HOST:PORT of HTTP; empty if the node serves none.
  std::string http{};
};

struct member {
  std::string name{};
  /// 0 while the member is down.
  althing::incarnation incarnation{};
  member_role role = member_role::worker;
  member_status status = member_status::up;
  std::string address{};
  std::string http{};
  label_map labels{};
  std::vector<std::string> job_types{};
};

/// Yields this node's `member` once it has joined, or `no_leader`.
struct joined_request {
  using result = member;

  timespan timeout = limits::default_timeout;
};

struct members_result {
  /// Sorted by name.
  std::vector<member> members{};
  althing::revision revision{};
};

/// Yields a `members_result` from this node's own mirror of the membership.
struct members_request {
  using result = members_result;
};

/// Yields a random `member` that is up and matches, or `no_server_available`.
struct pick_member_request {
  using result = member;

  std::optional<member_role> role{};
  label_map labels{};
};

/// The sender gets a `member_joined` for each live member and a
/// `leader_changed`, followed by every change, until it terminates.
struct subscribe_request {
  using result = empty_result;
};

struct unsubscribe_request {
  using result = empty_result;
};

struct member_joined {
  althing::member member{};
  althing::revision revision{};
};

/// The member stopped, its session expired, or it was restarted.
struct member_left {
  althing::member member{};
  althing::revision revision{};
};

} // namespace althing
