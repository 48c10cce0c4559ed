// A voter's registry actor.

#include "althing/jobs/scheduler.hpp"
#include "althing/registry/registry_shell.hpp"
#include "althing/registry/replica.hpp"
#include "althing/shell/spawn.hpp"

namespace althing::detail {

namespace {

/// The scheduler runs here because it reads the replica's state in place.
class replica_shell : public registry_shell<replica_actor, replica> {
public:
  replica_shell(caf::actor_config& config, actor_setup setup,
                const registry_bounds& bounds)
    : registry_shell(
      config, std::move(setup), bounds,
      [this](const std::string& to, pb::Petition proposal) {
        propose(to, std::move(proposal));
      },
      [this](const std::string& to, const pb::StateHash& hash) {
        pb::Frame frame;
        *frame.mutable_state_hash() = hash;
        send_to_peer(to, std::move(frame));
      }),
      scheduler_(node(), local_) {
  }

  behavior_type make_behavior() override {
    return behavior_with(
      [this](const committed_entries& committed) {
        service().apply(committed);
        report_level();
        report_progress();
        return empty_result{};
      },
      [this](const local_response& x) { service().on_response(x.response); },
      [this](const view_changed& changed) {
        service().on_view(changed.view);
        publish_view();
      },
      [this](hosts_judged& x) {
        scheduler_.on_judged(std::move(x.standings));
        schedule_run();
      },
      [this](const peer_linked& peer) { service().on_peer_linked(peer.name); },
      [this](const snapshot_part& part) {
        service().restore(part);
        report_level();
        return empty_result{};
      },
      [this](capture_part wanted) { return service().capture(wanted.first); });
  }

private:
  void on_frame(const link& from, pb::Frame& frame) override {
    if (frame.has_state_hash())
      service().on_state_hash(from.name, frame.state_hash());
    else
      service().on_response(frame.verdict());
  }

  instant run() override {
    auto next = registry_shell::run();
    scheduler_.run(service_->state(), service_->view());
    if (auto hosts = scheduler_.hosts_to_probe(service_->state()))
      shim::send(this, actors().sharding, hosts_to_probe{std::move(*hosts)});
    return next;
  }

  void propose(const std::string& to, pb::Petition proposal) {
    if (to == node().self.name()) {
      shim::send(this, actors().leader, local_proposal{std::move(proposal)});
      return;
    }
    pb::Frame frame;
    *frame.mutable_petition() = std::move(proposal);
    send_to_peer(to, std::move(frame));
  }

  void report_level() {
    auto level = service_->level();
    if (std::exchange(reported_level_, level) == level)
      return;
    publish_view();
    shim::send(this, actors().journal, level_reached{level});
  }

  void report_progress() {
    const auto& state = service_->state();
    if (node().leads_in(service_->view()))
      shim::send(this, actors().leader,
                 registry_progress{service_->applied(), state.time,
                                   !state.sessions.all().empty()});
  }

  scheduler scheduler_;
  cluster_level reported_level_;
};

} // namespace

replica_actor spawn_replica(caf::actor_system& system, actor_setup setup,
                            const registry_bounds& bounds) {
  return system.spawn<replica_shell>(std::move(setup), bounds);
}

} // namespace althing::detail
