#pragma once

#include "althing/keys.hpp"

namespace althing {

struct txn_condition {
  std::string key{};
  /// Exactly one of the two is set.
  std::optional<althing::revision> revision{};
  std::optional<std::string> value{};

  static txn_condition absent(std::string key) {
    return at_revision(std::move(key), althing::revision{});
  }

  static txn_condition at_revision(std::string key, althing::revision last) {
    return {std::move(key), last, std::nullopt};
  }

  static txn_condition has_value(std::string key, std::string value) {
    return {std::move(key), std::nullopt, std::move(value)};
  }
};

enum class txn_kind : uint8_t {
  get,
  put,
  erase,
};

struct txn_operation {
  txn_kind kind = txn_kind::get;
  std::string key{};
  /// For a put, as in `put_request`.
  std::string value{};
  key_type type = key_type::persistent;
  bool sequence = false;
  /// For a delete, as in `delete_request`.
  bool recursive = false;

  /// Sees the writes that precede it in its branch.
  static txn_operation get(std::string key) {
    return {txn_kind::get, std::move(key)};
  }

  static txn_operation put(std::string key, std::string value,
                           key_type type = key_type::persistent) {
    return {txn_kind::put, std::move(key), std::move(value), type};
  }

  static txn_operation erase(std::string key, bool recursive = false) {
    return {
      .kind = txn_kind::erase, .key = std::move(key), .recursive = recursive};
  }
};

struct txn_outcome {
  /// With its suffix, after a put with `sequence`.
  std::string key{};
  /// After a get of a key that exists.
  std::optional<althing::entry> entry{};
  uint64_t deleted = 0;
};

struct txn_result {
  /// All conditions held, so `then` ran and not `otherwise`.
  bool succeeded = false;
  althing::revision revision{};
  /// One for each operation of the branch that ran.
  std::vector<txn_outcome> results{};
};

/// Runs one branch whole, at one revision, or is refused whole. A branch may
/// write each key once.
struct txn_request {
  using result = txn_result;

  std::vector<txn_condition> conditions{};
  std::vector<txn_operation> then{};
  std::vector<txn_operation> otherwise{};
  std::optional<althing::session> session{};
  std::optional<althing::fence> fence{};
  call_options options{};
};

} // namespace althing
