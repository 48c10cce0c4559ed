#pragma once

#include "althing/hosting/instance_host.hpp"
#include "althing/instances.hpp"
#include "althing/shell/spawn.hpp"

namespace althing::detail {

/// Turns instances into actors, and sees them end.
class instance_runner : public instance_host::runner {
public:
  using down_handler
    = std::function<void(uint64_t actor, const std::string& reason)>;

  instance_runner(const node_context& node, const wiring& actors,
                  const hosting_parts& parts, shim::monitors& monitors,
                  down_handler on_down)
    : node_(node), actors_(actors), parts_(parts), monitors_(monitors),
      on_down_(std::move(on_down)) {
  }

  std::variant<uint64_t, std::string> start(const pb::Job& job, uint64_t index,
                                            revision token) override;

  void ask_to_stop(uint64_t actor) override;

  void kill(uint64_t actor) override;

  /// The node has stopped, so nothing will renew what they stand on.
  void kill_all();

private:
  struct attempt {
    caf::actor handle;
    recorder metrics;
  };

  void on_down(uint64_t actor, const caf::error& reason);

  const node_context& node_;
  const wiring& actors_;
  const hosting_parts& parts_;
  shim::monitors& monitors_;
  down_handler on_down_;
  std::map<uint64_t, attempt> attempts_;
};

} // namespace althing::detail
