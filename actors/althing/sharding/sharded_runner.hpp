#pragma once

#include "althing/sharded.hpp"
#include "althing/sharding/sharded_host.hpp"
#include "althing/shell/spawn.hpp"

namespace althing::detail {

/// Spawns sharded actors, passes their messages, and sees them end.
class sharded_runner : public sharded_host::runner {
public:
  sharded_runner(const node_context& node, const wiring& actors,
                 const hosting_parts& parts, shim::monitors& monitors,
                 std::function<void(uint64_t actor)> on_down)
    : node_(node), actors_(actors), parts_(parts), monitors_(monitors),
      on_down_(std::move(on_down)) {
  }

  void declare(const std::string& type, sharded_factory factory) {
    factories_[type] = std::move(factory);
  }

  std::variant<uint64_t, std::string> start(const pb::EntityType& type,
                                            const std::string& id,
                                            fence right) override;

  rejection deliver(uint64_t actor, uint64_t number,
                    pb::Payload& payload) override;

  void ask_to_stop(uint64_t actor) override;

  void kill(uint64_t actor) override;

  /// Lets go of all other actors.
  void clear();

private:
  const node_context& node_;
  const wiring& actors_;
  const hosting_parts& parts_;
  shim::monitors& monitors_;
  std::function<void(uint64_t)> on_down_;
  std::map<std::string, sharded_factory> factories_;
  std::map<uint64_t, caf::actor> running_;
  uint64_t last_actor_ = 0;
  caf::strong_actor_ptr catcher_;
};

} // namespace althing::detail
