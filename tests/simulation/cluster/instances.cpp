#include "simulation/cluster/instances.hpp"

#include "history/violation.hpp"

#include <caf/event_based_actor.hpp>

namespace althing::simulator {

namespace {

class echo_instance : public caf::event_based_actor {
public:
  echo_instance(caf::actor_config& config, stage* run,
                std::shared_ptr<instance_log> log)
    : event_based_actor(config), run_(*run), log_(std::move(log)),
      own_(log_->attempts.back()) {
    set_exit_handler([this](caf::exit_msg&) {
      shim::delayed_send(
        this, caf::actor_cast<caf::actor>(this),
        run_.random().one_in(3) ? 1h : draw_span(run_.random(), 1ms, 1s),
        detail::run_now{});
    });
  }

  caf::behavior make_behavior() override {
    return {
      [this](detail::run_now) { quit(); },
      [this](const std::string& text) {
        if (text == "crash")
          quit(caf::make_error(caf::sec::runtime_error));
        else if (!log_->delivered.insert(text).second)
          run_.fail(
            checks::violation{"at most once", "{} arrived twice", text});
        return text;
      },
    };
  }

  void on_exit() override {
    run_.trace(own_.process, "{} is down", own_.fence.lock);
    run_.exclusion.end(own_.fence.lock, own_.fence.token);
    own_.is_live = false;
  }

private:
  stage& run_;
  std::shared_ptr<instance_log> log_;
  instance_log::attempt& own_;
};

} // namespace

job_factory instance_factory(stage& run, std::shared_ptr<instance_log> log) {
  return [&run, log = std::move(log)](const instance_context& at) {
    run.trace(at.member, "{} starts with token {}", at.fence.lock,
              at.fence.token.value);
    run.reached.count(feat::instance_started);
    auto is_early = at.job == early_job_path;
    if (is_early && std::ranges::any_of(log->attempts, [&at](const auto& x) {
          return x.is_live && x.job == at.job;
        }))
      run.reached.count(feat::early_takeover);
    run.guard([&] {
      if (!is_early
          && run.exclusion.begin(
            {at.fence.lock, at.member, at.fence.token, run.plan.member_ttl},
            run.now()))
        run.reached.count(feat::overlap_beyond_margin);
    });
    log->attempts.push_back(
      {at.member, at.job, at.id, at.fence, at.metrics.counter("work")});
    return at.system.spawn<echo_instance>(&run, log);
  };
}

} // namespace althing::simulator
