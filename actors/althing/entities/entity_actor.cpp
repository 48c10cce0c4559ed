// Hosts this member's shards of entities. It has a thread of its own, so that
// an application's handler cannot hold up the node.

#include "althing/entities/entity_host.hpp"
#include "althing/mail/rpc_shell.hpp"
#include "althing/shell/spawn.hpp"

namespace althing::detail {

namespace {

class entity_shell : public rpc_shell<entity_actor::base> {
public:
  entity_shell(caf::actor_config& config, actor_setup setup,
               const hosting_parts& parts)
    : rpc_shell(config, std::move(setup), pb::ENTITIES), counts_(parts.counts),
      turns_(parts.turns),
      host_(node(), registry_, rpc_, directory_, lease_, *counts_, *turns_) {
  }

  behavior_type make_behavior() override {
    return behavior_with(
      [this](const lease_changed& changed) {
        if (std::exchange(lease_.session, changed.session).id
            != changed.session.id) {
          host_.on_directory();
          schedule_run();
        }
      },
      [this](host_type& x) {
        if (connect())
          directory_.start(registry_, [this] { host_.on_directory(); });
        host_.add(std::move(x.type));
        schedule_run();
      });
  }

private:
  instant run() override {
    rpc_.tick();
    // Timers first, as they give work to the shards.
    registry_.run();
    auto next = host_.run();
    // An alarm would come too late for turns that are waiting.
    if (host_.has_work())
      schedule_run();
    return std::min({next, registry_.flush(), rpc_.flush()});
  }

  void stop() override {
    host_.stop();
    registry_.close();
    rpc_.close();
  }

  void on_envelope(const link_ptr& from, pb::Letter& envelope,
                   instant deadline) override {
    host_.on_envelope(from, envelope, deadline);
  }

  std::shared_ptr<ledger> counts_;
  std::shared_ptr<turn_watch> turns_;
  member_lease lease_;
  shard_directory directory_;
  entity_host host_;
};

} // namespace

entity_actor spawn_entities(caf::actor_system& system, actor_setup setup,
                            const hosting_parts& parts, bool has_own_thread) {
  if (has_own_thread)
    return system.spawn<entity_shell, caf::detached>(std::move(setup), parts);
  return system.spawn<entity_shell>(std::move(setup), parts);
}

} // namespace althing::detail
