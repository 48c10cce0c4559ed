#pragma once

#include "althing/registry/state/record.hpp"

#include <absl/container/btree_set.h>

#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

namespace althing::detail {

/// The current version of every key, in byte order.
class key_store {
public:
  /// Returns false to stop.
  using visitor = std::function<bool(const record_ptr&)>;

  enum class shape {
    tree,
    /// Keys are any bytes, and only `visit_from` walks them.
    flat,
  };

  key_store() = default;

  explicit key_store(shape of_keys) : shape_(of_keys) {
  }

  key_store(key_store&&) = default;
  key_store& operator=(key_store&&) = default;

  /// Null if the key is absent.
  record_ptr find(std::string_view key) const;

  /// Returns the version that was replaced, or null.
  record_ptr put(record_ptr next);

  void erase(const record_ptr& current);

  size_t size() const {
    return slots_.size();
  }

  size_t weight() const {
    return weight_;
  }

  uint64_t hash() const {
    return hash_;
  }

  /// Visits `root` and its descendants, from the first key above `after`.
  /// Reserved keys are left out unless `root` is one.
  void visit_tree(std::string_view root, std::string_view after,
                  const visitor& visit) const;

  void visit_from(std::string_view first, const visitor& visit) const;

  /// The key and all its descendants.
  std::vector<record_ptr> tree(std::string_view root) const;

  /// The smallest segment above `after` that leads from `parent` to a key.
  std::optional<std::string> next_child(std::string_view parent,
                                        std::string_view after) const;

  /// Starts to remember the keys as they are now, at the cost of keeping the
  /// old version of each that changes before `thaw_next` has reached it.
  void freeze();

  /// The next frozen key; null at the end, which also ends the freeze.
  record_ptr thaw_next();

private:
  struct slot {
    /// Replaced in place by a later version of the same key.
    mutable record_ptr record;
  };

  struct by_key {
    using is_transparent = void;

    static std::string_view key_of(const slot& x) {
      return x.record->key();
    }

    static std::string_view key_of(std::string_view key) {
      return key;
    }

    template <class Left, class Right>
    bool operator()(const Left& left, const Right& right) const {
      return key_of(left) < key_of(right);
    }
  };

  struct frozen {
    std::string reached;
    /// Null for a key that did not exist.
    std::map<std::string, record_ptr, std::less<>> originals;
  };

  void keep_original(std::string_view key, const record_ptr& original);
  bool has_key_with_prefix(std::string_view prefix) const;

  shape shape_ = shape::tree;
  absl::btree_set<slot, by_key> slots_;
  /// A write looks a key up and then replaces it. Remembering the slot saves
  /// the second search. It is forgotten when slots move, on an insert or a
  /// removal.
  mutable const slot* last_found_ = nullptr;
  size_t weight_ = 0;
  uint64_t hash_ = 0;
  std::optional<frozen> frozen_;
};

} // namespace althing::detail
