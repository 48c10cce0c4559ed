#pragma once

#include "althing/calls.hpp"
#include "althing/ids.hpp"
#include "althing/sessions.hpp"

#include <optional>
#include <string>
#include <vector>

namespace althing {

enum class key_type : uint8_t {
  persistent,
  /// Belongs to a session, and ends with it.
  ephemeral,
};

/// Lets a write through only while the token is that of a current holder.
struct fence {
  std::string lock{};
  revision token{};
};

struct entry {
  std::string key{};
  std::string value{};
  /// The key's last change.
  althing::revision revision{};
  key_type type = key_type::persistent;
  /// Set for ephemeral keys.
  session_id owner{};
};

struct put_result {
  std::string key{};
  althing::revision revision{};
};

struct put_request {
  using result = put_result;

  std::string key{};
  std::string value{};
  key_type type = key_type::persistent;
  /// Required for an ephemeral key. If given, it must be alive.
  std::optional<althing::session> session{};
  /// The key's last change must be this one; `revision{0}` means absent.
  std::optional<revision> if_revision{};
  /// Appends 16 digits to the key, which rise across the whole cluster.
  bool sequence = false;
  std::optional<althing::fence> fence{};
  call_options options{};
};

/// A missing key is the error `not_found`.
struct get_request {
  using result = entry;

  std::string key{};
  /// Reads a voter's own copy, which needs no leader but may lag.
  bool stale = false;
  call_options options{};
};

struct exists_result {
  bool exists = false;
  /// The key's last change; 0 if it is absent. Fit for `if_revision`.
  althing::revision revision{};
};

struct exists_request {
  using result = exists_result;

  std::string key{};
  bool stale = false;
  call_options options{};
};

struct delete_result {
  althing::revision revision{};
  uint64_t deleted = 0;
};

/// Succeeds also if the key is missing.
struct delete_request {
  using result = delete_result;

  std::string key{};
  std::optional<althing::session> session{};
  std::optional<revision> if_revision{};
  /// Deletes another session's ephemeral key.
  bool force = false;
  /// Deletes all descendants too, at one revision, or nothing.
  bool recursive = false;
  std::optional<althing::fence> fence{};
  call_options options{};
};

struct children_result {
  std::vector<std::string> children{};
  bool more = false;
  althing::revision revision{};
};

/// Lists the distinct next segments below a key.
struct children_request {
  using result = children_result;

  std::string key{};
  uint64_t limit = limits::default_page_entries;
  /// The last segment of the page before.
  std::string after{};
  bool stale = false;
  call_options options{};
};

struct list_result {
  std::vector<entry> entries{};
  bool more = false;
  althing::revision revision{};
};

/// Lists a key and all its descendants.
struct list_request {
  using result = list_result;

  std::string key{};
  uint64_t limit = limits::default_page_entries;
  /// The last key of the page before.
  std::string after{};
  bool stale = false;
  call_options options{};
};

} // namespace althing
