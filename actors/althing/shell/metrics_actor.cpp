#include "althing/metrics/collector.hpp"
#include "althing/metrics/pull_gate.hpp"
#include "althing/shell/line_shell.hpp"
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
    else
      gate_.pull(from, letter.pull(), deadline,
                 [answer](pb::Receipt&& receipt) { answer(receipt); });
  }

  void on_errand(pb::Request& request, timespan timeout,
                 errand_answer done) override {
    auto deadline = node().now() + timeout;
    if (request.has_metrics()) {
      collector_.collect_anywhere(request.metrics(), deadline, std::move(done));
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
