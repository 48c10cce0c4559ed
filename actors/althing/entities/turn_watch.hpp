#pragma once

#include "althing/node/node_context.hpp"

namespace althing::detail {

/// Names slow handlers in the log. The entity actor reports each turn, and the
/// sharding actor looks on from its own thread, in case a handler never
/// returns.
class turn_watch {
public:
  explicit turn_watch(std::shared_ptr<const node_context> node)
    : node_(std::move(node)) {
  }

  /// Both names must last until `end`.
  void begin(const std::string& type, const std::string& message);

  void end();

  /// How long the current handler has run; 0 if none runs.
  timespan check();

private:
  void complain(instant now, std::string_view verb);

  std::shared_ptr<const node_context> node_;
  std::mutex mutex_;
  /// Null between turns.
  const std::string* type_ = nullptr;
  const std::string* message_ = nullptr;
  instant began_at_;
  instant quiet_until_;
};

} // namespace althing::detail
