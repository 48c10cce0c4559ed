#include "althing/mail/rpc_shell.hpp"
#include "althing/membership/releases.hpp"
#include "althing/metrics/collector.hpp"
#include "althing/metrics/diagnosis.hpp"
#include "althing/metrics/pull_gate.hpp"
#include "althing/shell/spawn.hpp"

namespace althing::detail {

namespace {

class metrics_shell : public rpc_shell<metrics_actor::base> {
public:
  metrics_shell(caf::actor_config& config, actor_setup setup,
                std::shared_ptr<ledger> counts)
    : rpc_shell(config, std::move(setup), pb::METRICS),
      ledger_(std::move(counts)),
      members_([](const member_table::turnover&, revision) {}),
      gate_(node(), members_, *ledger_),
      collector_(node(), registry_, rpc_, members_) {
  }

  behavior_type make_behavior() override {
    return behavior_with([this](const members_changed& changed) {
      members_.on_batch(changed.batch);
      schedule_run();
    });
  }

private:
  instant run() override {
    connect();
    rpc_.tick();
    return std::min({gate_.run(), registry_.run(), rpc_.flush()});
  }

  void stop() override {
    registry_.close();
    registry_.fail_all(reject::with(errc::no_leader, "this node is stopping"));
    rpc_.close();
    gate_.clear();
  }

  void on_view(const pb::ClusterView& view) override {
    gate_.on_view(view);
    collector_.on_view(view);
  }

  void on_envelope(const link_ptr& from, pb::Letter& envelope,
                   instant deadline) override {
    auto answer = [this, from, id = envelope.id()](pb::Receipt& response) {
      rpc_.answer(from, id, std::move(response));
    };
    if (envelope.has_collect())
      collector_.collect(envelope.collect(), deadline, answer);
    else if (envelope.has_diagnose())
      rpc_.answer(from, envelope.id(), own_diagnosis());
    else
      gate_.pull(from, envelope.pull(), deadline,
                 [answer](pb::Receipt&& response) { answer(response); });
  }

  void on_delegated(pb::Request& request, timespan timeout,
                    delegated_answer done) override {
    auto deadline = node().now() + timeout;
    if (request.has_metrics()) {
      collector_.collect_anywhere(request.metrics(), deadline, std::move(done));
    } else if (request.has_health()) {
      ask_leader_for_diagnosis(timeout, std::move(done));
    } else if (!request.pull().direct()) {
      collector_.pull(request.pull(), deadline, std::move(done));
    } else {
      auto client
        = std::make_shared<link>(link{{}, "a client", pb::CLIENT, {}});
      gate_.pull(
        client, {}, deadline,
        [done = std::move(done)](pb::Receipt&& response) { done(response); });
    }
  }

  pb::Receipt own_diagnosis() const {
    pb::Receipt response;
    *response.mutable_health() = diagnose(node(), members_.table());
    return response;
  }

  void ask_leader_for_diagnosis(timespan timeout, delegated_answer done) {
    auto view = node().stats->view.get();
    if (!view.has_leader() || node().leads_in(view)) {
      auto own = own_diagnosis();
      done(own);
      return;
    }
    pb::Letter envelope;
    envelope.mutable_diagnose();
    auto patience = std::min(timeout / 2, 3 * node().election_timeout);
    rpc_.send(
      view.leader().address(), std::move(envelope), node().now() + patience,
      [this, view, done = std::move(done)](pb::Receipt& response) {
        if (!response.has_health()) {
          response = own_diagnosis();
          response.mutable_health()->add_problems(
            fmt::format("the leader {} does not answer {}",
                        view.leader().name(), node().self.name()));
        } else if (response.health().releases().empty()) {
          // A 0.1.0 leader leaves them out.
          add_releases(members_.table().list().members(),
                       cluster_level{view.level()}, *response.mutable_health());
        }
        done(response);
      });
  }

  std::shared_ptr<ledger> ledger_;
  member_mirror members_;
  pull_gate gate_;
  collector collector_;
};

} // namespace

metrics_actor spawn_metrics(caf::actor_system& system, actor_setup setup,
                            const hosting_parts& parts) {
  return system.spawn<metrics_shell>(std::move(setup), parts.counts);
}

} // namespace althing::detail
