#pragma once

#include "althing/hosting/name_host.hpp"
#include "althing/registry/facade/delivery.hpp"
#include "althing/shell/spawn.hpp"

#include <set>

namespace althing::detail {

/// Ties registrations to the lives of this process's actors.
class local_names : private name_host::activations {
public:
  local_names(const node_context& node, const wiring& actors, caller& registry,
              const member_lease& lease, activation_table& table,
              shim::monitors& monitors)
    : node_(node), actors_(actors), table_(table), monitors_(monitors),
      host_(node, registry, lease, *this) {
  }

  /// The request names its actor.
  void add(register_request request, promise_of<registration> promise);

  void remove(const unregister_request& request,
              promise_of<empty_result> promise);

  void on_lease() {
    host_.on_lease();
  }

  void wind_down() {
    host_.wind_down();
  }

  bool empty() const {
    return entries_.empty();
  }

  void clear() {
    entries_.clear();
    by_actor_.clear();
  }

private:
  struct entry {
    caf::actor handle;
    std::string name;

    uint64_t activation = 0;
  };

  uint64_t open(uint64_t id) override;
  void shut(uint64_t activation) override;
  void ended(uint64_t id, bool is_lost) override;

  const node_context& node_;
  const wiring& actors_;
  activation_table& table_;
  shim::monitors& monitors_;
  name_host host_;
  std::map<uint64_t, entry> entries_;
  /// An actor may have several tries at a unique name, of which one can win.
  std::map<std::pair<caf::actor_id, std::string>, std::set<uint64_t>> by_actor_;
};

} // namespace althing::detail
