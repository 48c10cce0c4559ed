#pragma once

#include "althing/locks.hpp"
#include "althing/members.hpp"

// Each error in `errc.hpp` has a struct here. `message` is a sentence for
// people; the other fields are for programs.

namespace althing {

struct not_leader_details {
  std::string message{};
  std::optional<node_address> leader{};
  althing::epoch epoch{};
};

struct no_leader_details {
  std::string message{};
};

struct outcome_unknown_details {
  std::string message{};
};

struct timeout_details {
  std::string message{};
};

struct not_a_member_details {
  std::string message{};
  std::string caller{};
};

struct caller_not_leader_details {
  std::string message{};
  std::string caller{};
  std::optional<node_address> leader{};
  althing::epoch epoch{};
};

struct not_owner_details {
  std::string message{};
  std::string key{};
  session_id owner{};
  /// 0 if the caller gave no session.
  session_id caller{};
};

struct not_lock_owner_details {
  std::string message{};
  std::string lock{};
  /// 0 if the caller gave no session.
  session_id caller{};
};

struct forbidden_details {
  std::string message{};
};

struct type_mismatch_details {
  std::string message{};
  std::string key{};
  /// The type that the key has.
  key_type type = key_type::persistent;
};

struct lock_held_details {
  std::string message{};
  std::string lock{};
  /// The first 16, without their values.
  std::vector<claim> holders{};
};

struct fenced_details {
  std::string message{};
  std::string lock{};
  revision token{};
};

struct outdated_details {
  std::string message{};
  uint64_t stored = 0;
  uint64_t requested = 0;
};

struct unsafe_change_details {
  std::string message{};
};

struct conflict_details {
  std::string message{};
  std::string key{};
  /// The key's last change; 0 if it is absent.
  althing::revision revision{};
};

struct session_expired_details {
  std::string message{};
  session_id session{};
};

struct compacted_details {
  std::string message{};
  /// The earliest revision that a watch can start from.
  revision oldest{};
};

struct not_found_details {
  std::string message{};
};

struct no_server_available_details {
  std::string message{};
  /// What was asked for.
  std::string name{};
};

struct invalid_argument_details {
  std::string message{};
  std::string field{};
};

struct too_large_details {
  std::string message{};
  uint64_t limit = 0;
};

struct overloaded_details {
  std::string message{};
};

struct no_space_details {
  std::string message{};
};

struct node_failed_details {
  std::string message{};
};

struct upgrade_needed_details {
  std::string message{};
  /// The cluster's.
  cluster_level level{};
  cluster_level needed{};
};

struct refused_details {
  std::string message{};
  /// The application's own.
  std::string code{};
};

} // namespace althing
