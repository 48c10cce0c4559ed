#include "althing/mail/rpc_shell.hpp"
#include "althing/membership/releases.hpp"
#include "althing/metrics/collector.hpp"
#include "althing/metrics/diagnosis.hpp"
#include "althing/metrics/member_checker.hpp"
#include "althing/metrics/pull_gate.hpp"
#include "althing/rights/rights_waiter.hpp"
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
      collector_(node(), registry_, rpc_, members_),
      checker_(node(), rpc_, members_.table()),
      rights_(node(), registry_, rpc_) {
  }

  behavior_type make_behavior() override {
    return behavior_with([this](const members_changed& changed) {
      members_.on_batch(changed.batch);
      checker_.follow(is_leading_);
      schedule_run();
    });
  }

private:
  instant run() override {
    connect();
    rpc_.tick();
    if (auto found = checker_.take_unreachable()) {
      shim::send(this, actors().replica, members_unreachable{*found});
      shim::send(this, actors().sharding, members_unreachable{*found});
    }
    return std::min(
      {gate_.run(), checker_.run(), registry_.run(), rpc_.flush()});
  }

  void stop() override {
    registry_.close();
    registry_.fail_all();
    checker_.stop();
    rpc_.close();
    gate_.clear();
  }

  void on_view(const pb::ClusterView& view) override {
    gate_.on_view(view);
    collector_.on_view(view);
    is_leading_ = node().leads_in(view);
    checker_.follow(is_leading_);
  }

  void on_envelope(const link_ptr& from, pb::Letter& envelope,
                   instant deadline) override {
    auto answer = [this, from, id = envelope.id()](pb::Receipt& response) {
      rpc_.answer(from, id, std::move(response));
    };
    if (envelope.has_collect())
      collector_.collect(envelope.collect(), deadline, answer);
    else if (envelope.has_diagnose())
      diagnose_all(deadline - node().now(), answer);
    else if (envelope.has_await_rights())
      rights_.await_own(revision{envelope.await_rights()}, deadline,
                        [answer](bool has_reached) {
                          pb::Receipt response;
                          if (has_reached)
                            response.mutable_rights_reached();
                          answer(response);
                        });
    else if (envelope.has_check())
      rpc_.answer(from, envelope.id(),
                  checker_.answer(process_id{envelope.check()}));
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
    } else if (request.has_await_rights()) {
      rights_.await_members(members_.table(), revision{request.await_rights()},
                            [done = std::move(done)] {
                              pb::Receipt response;
                              done(response);
                            });
    } else if (request.has_evict()) {
      check_dead(request.evict().member(), std::move(done));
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

  void diagnose_all(timespan timeout, delegated_answer done) {
    auto patience = std::min(timeout / 2, 2 * node().election_timeout);
    checker_.check_all(node().now() + patience, [this, done = std::move(done)] {
      auto response = own_diagnosis();
      checker_.add_problems(*response.mutable_health());
      done(response);
    });
  }

  /// The answer to an eviction holds the incarnation that has not answered.
  void check_dead(const std::string& name, delegated_answer done) {
    const auto& live = members_.table().live();
    auto found = live.find(name);
    if (found == live.end()) {
      pb::Receipt unknown;
      done(unknown);
      return;
    }
    checker_.check(
      found->second, [name, id = found->second.incarnation(),
                      done = std::move(done)](bool has_answered, const auto&) {
        pb::Receipt response;
        response.set_dead(id);
        if (has_answered)
          *response.mutable_error() = reject::with(
            errc::unsafe_change, name + " still answers; stop it instead");
        done(response);
      });
  }

  void ask_leader_for_diagnosis(timespan timeout, delegated_answer done) {
    auto view = node().stats->view.get();
    if (!view.has_leader() || node().leads_in(view)) {
      diagnose_all(timeout, std::move(done));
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
  member_checker checker_;
  rights_waiter rights_;
  bool is_leading_ = false;
};

} // namespace

metrics_actor spawn_metrics(caf::actor_system& system, actor_setup setup,
                            const hosting_parts& parts) {
  return system.spawn<metrics_shell>(std::move(setup), parts.counts);
}

} // namespace althing::detail
