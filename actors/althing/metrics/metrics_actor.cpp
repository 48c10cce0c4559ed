#include "althing/mail/rpc_shell.hpp"
#include "althing/metrics/collector.hpp"
#include "althing/metrics/diagnosis.hpp"
#include "althing/metrics/pull_gate.hpp"
#include "althing/shell/spawn.hpp"

namespace althing::detail {

namespace {

class metrics_shell : public line_shell<metrics_actor::base> {
public:
  metrics_shell(caf::actor_config& config, actor_setup setup,
                std::shared_ptr<ledger> counts)
    : line_shell(config, std::move(setup), pb::METRICS),
      ledger_(std::move(counts)),
      members_([](const member_table::turnover&, revision) {}),
      gate_(node(), members_, *ledger_),
      collector_(node(), registry_, lines_, members_) {
  }

  behavior_type make_behavior() override {
    return behavior_with([this](const members_changed& changed) {
      members_.on_batch(changed.batch);
      touch();
    });
  }

private:
  instant run() override {
    connect();
    lines_.tick();
    return std::min({gate_.run(), registry_.run(), lines_.flush()});
  }

  void stop() override {
    registry_.close();
    registry_.fail_all(reject::with(errc::no_leader, "this node is stopping"));
    lines_.close();
    gate_.clear();
  }

  void on_view(const pb::ClusterView& view) override {
    gate_.on_view(view);
    collector_.on_view(view);
  }

  void on_letter(const link_ptr& from, pb::Letter& letter,
                 instant deadline) override {
    auto answer = [this, from, id = letter.id()](pb::Receipt& receipt) {
      lines_.answer(from, id, std::move(receipt));
    };
    if (letter.has_collect())
      collector_.collect(letter.collect(), deadline, answer);
    else if (letter.has_diagnose())
      lines_.answer(from, letter.id(), own_diagnosis());
    else
      gate_.pull(from, letter.pull(), deadline,
                 [answer](pb::Receipt&& receipt) { answer(receipt); });
  }

  void on_errand(pb::Request& request, timespan timeout,
                 errand_answer done) override {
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
        [done = std::move(done)](pb::Receipt&& receipt) { done(receipt); });
    }
  }

  pb::Receipt own_diagnosis() const {
    pb::Receipt receipt;
    *receipt.mutable_health() = diagnose(node(), members_.table());
    return receipt;
  }

  void ask_leader_for_diagnosis(timespan timeout, errand_answer done) {
    auto view = node().stats->view.get();
    if (!view.has_leader() || node().leads_in(view)) {
      auto own = own_diagnosis();
      done(own);
      return;
    }
    pb::Letter letter;
    letter.mutable_diagnose();
    auto patience = std::min(timeout / 2, 3 * node().election_timeout);
    lines_.send(view.leader().address(), std::move(letter),
                node().now() + patience,
                [this, view, done = std::move(done)](pb::Receipt& receipt) {
                  if (!receipt.has_health()) {
                    receipt = own_diagnosis();
                    receipt.mutable_health()->add_problems(
                      fmt::format("the leader {} does not answer {}",
                                  view.leader().name(), node().self.name()));
                  }
                  done(receipt);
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
