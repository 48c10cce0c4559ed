#pragma once

#include "althing/keys.hpp"

namespace althing {

enum class watch_scope : uint8_t {
  /// The key and its descendants.
  tree,
  key,
  descendants,
};

enum class event_kind : uint8_t {
  add,
  update,
  remove,
};

struct event {
  event_kind kind = event_kind::add;
  /// For a removal: the last value, with the revision of the removal.
  althing::entry entry{};
};

struct watch_started {
  watch_id id{};
  /// The watch reports changes after this one; 0 if a listing comes first.
  althing::revision revision{};
};

/// The sender gets `watch_update` messages, one at a time, until it cancels,
/// terminates or gets `watch_ended`.
struct watch_request {
  using result = watch_started;

  std::string key{};
  watch_scope scope = watch_scope::tree;
  /// The first revision wanted. By default, the first after now.
  std::optional<revision> from{};
  /// Starts with an atomic listing, as `add` events. Excludes `from`.
  bool initial = false;
  call_options options{};
};

/// Whole revisions, in order.
struct watch_update {
  watch_id id{};
  std::vector<event> events{};
  /// Every change up to here has been delivered: resume from the next.
  althing::revision revision{};
  /// The events are the whole first listing.
  bool initial = false;
};

struct cancel_watch_request {
  using result = empty_result;

  watch_id id{};
};

} // namespace althing
