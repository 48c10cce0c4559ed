#pragma once

#include "althing/detail/environment.hpp"
#include "althing/node/link.hpp"

#include <optional>

namespace althing::detail {

/// What a handle leads to.
struct destination_name {
  bool is_job = false;
  /// In canonical form.
  std::string text;

  friend auto operator<=>(const destination_name&, const destination_name&)
    = default;
};

inline size_t weight_of(const pb::Payload& carried) {
  return carried.data().size() + 256;
}

/// An application's message, on its way from this node.
struct pending_send {
  enum class choice {
    any,
    /// `selector` is an index, or the id of a registration.
    given,
    /// `selector` is the hash of a key.
    hashed,
    all,
    /// One of all, for `selector`.
    copy,
  };

  std::shared_ptr<const destination_name> to;
  pb::Payload payload;
  choice receiver = choice::any;
  uint64_t selector = 0;
  /// It has a sender, whose later messages must not overtake it.
  bool is_ordered = true;
  /// It waits until its deadline, even if there is no such job or name.
  bool is_patient = false;
  /// What an unknown job is answered with.
  bool tells_of_unknown_job = false;
  instant deadline;
  /// Called once.
  std::function<void(pb::Receipt&)> done;
  std::optional<charge> cost;
  /// Rises in the order of sending.
  uint64_t sequence = 0;

  size_t weight() const {
    return weight_of(payload);
  }

  void fail(pb::Error reason) const {
    pb::Receipt response;
    *response.mutable_error() = std::move(reason);
    done(response);
  }
};

using pending_send_ptr = std::shared_ptr<pending_send>;

} // namespace althing::detail
