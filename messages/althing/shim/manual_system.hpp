#pragma once

// For the test kit: virtual time on CAF 0.17.6 and 1.x.

#include "althing/shim/actors.hpp"

#if CAF_MAJOR_VERSION == 0

#  include <caf/scheduler/test_coordinator.hpp>

namespace althing::shim {

/// An actor system that runs nothing, and lets no time pass, unless told to.
class manual_system {
public:
  using time_point = caf::actor_clock::time_point;

  explicit manual_system(caf::actor_system_config& config)
    : system_(config.set("scheduler.policy", caf::atom("testing"))),
      scheduler_(
        dynamic_cast<caf::scheduler::test_coordinator&>(system_.scheduler())) {
    system_.await_actors_before_shutdown(false);
  }

  ~manual_system() {
    scheduler_.clock().cancel_all();
  }

  caf::actor_system& get() {
    return system_;
  }

  time_point now() {
    return scheduler_.clock().now();
  }

  /// When the next delayed message or timeout is due.
  time_point next_timeout() {
    const auto& schedule = scheduler_.clock().schedule();
    return schedule.empty() ? time_point::max() : schedule.begin()->first;
  }

  void advance_to(time_point time) {
    scheduler_.advance_time(std::max(time, now()) - now());
  }

  size_t ready_actors() const {
    return scheduler_.jobs.size();
  }

  caf::scheduled_actor& ready(size_t index) const {
    return static_cast<caf::scheduled_actor&>(*scheduler_.jobs[index]);
  }

  /// What the actor will handle next, to be read like a message; or null.
  static const auto* peek(caf::scheduled_actor& actor) {
    auto* next = actor.peek_at_next_mailbox_element();
    return next != nullptr ? &std::as_const(next->content()) : nullptr;
  }

  /// Lets one actor handle one message.
  void run_ready(size_t index) {
    std::swap(scheduler_.jobs[0], scheduler_.jobs[index]);
    scheduler_.try_run_once();
  }

private:
  caf::actor_system system_;
  caf::scheduler::test_coordinator& scheduler_;
};

} // namespace althing::shim

#else

#  include <caf/detail/actor_system_access.hpp>
#  include <caf/scheduler.hpp>

#  include <deque>

namespace althing::shim {

class manual_system {
public:
  using time_point = caf::actor_clock::time_point;

  explicit manual_system(caf::actor_system_config& config)
    : system_(config, &install, this) {
    system_.await_actors_before_shutdown(false);
  }

  ~manual_system() {
    clock_->cancel_all();
  }

  caf::actor_system& get() {
    return system_;
  }

  time_point now() {
    return clock_->time;
  }

  time_point next_timeout() {
    return clock_->due.empty() ? time_point::max() : clock_->due.begin()->first;
  }

  void advance_to(time_point time) {
    clock_->time = std::max(time, now());
    while (next_timeout() <= now())
      clock_->due.extract(clock_->due.begin()).mapped().run();
  }

  size_t ready_actors() const {
    return scheduler_->jobs.size();
  }

  caf::scheduled_actor& ready(size_t index) const {
    return static_cast<caf::scheduled_actor&>(*scheduler_->jobs[index]);
  }

  static const caf::message* peek(caf::scheduled_actor& actor) {
    auto* next = actor.peek_at_next_mailbox_element();
    return next != nullptr ? &next->payload : nullptr;
  }

  void run_ready(size_t index) {
    std::swap(scheduler_->jobs[0], scheduler_->jobs[index]);
    scheduler_->run_first();
  }

private:
  struct manual_clock : caf::actor_clock {
    time_point now() const noexcept override {
      return time;
    }

    caf::disposable schedule(time_point at, caf::action what) override {
      due.emplace(at, what);
      return std::move(what).as_disposable();
    }

    void cancel_all() {
      for (auto& [at, what] : std::exchange(due, {}))
        what.dispose();
    }

    time_point time{duration_type{1}};
    std::multimap<time_point, caf::action> due;
  };

  struct manual_scheduler : caf::scheduler {
    void schedule(caf::resumable* job) override {
      jobs.push_back(job);
    }

    void delay(caf::resumable* job) override {
      schedule(job);
    }

    void start() override {
    }

    void stop() override {
      constexpr size_t max_steps = 1'000'000;
      for (size_t steps = 0; steps < max_steps && !jobs.empty(); ++steps)
        run_first();
    }

    void run_first() {
      auto* job = jobs.front();
      jobs.pop_front();
      if (job->resume(this, 1) == caf::resumable::resume_later)
        jobs.push_front(job);
      else
        job->deref_resumable();
    }

    std::deque<caf::resumable*> jobs;
  };

  static void install(caf::actor_system& system, caf::actor_system_config&,
                      void* owner) {
    auto clock = std::make_unique<manual_clock>();
    auto scheduler = std::make_unique<manual_scheduler>();
    static_cast<manual_system*>(owner)->clock_ = clock.get();
    static_cast<manual_system*>(owner)->scheduler_ = scheduler.get();
    caf::detail::actor_system_access access{system};
    access.clock(std::move(clock));
    access.scheduler(std::move(scheduler));
  }

  // The system owns them.
  manual_clock* clock_ = nullptr;
  manual_scheduler* scheduler_ = nullptr;
  caf::actor_system system_;
};

} // namespace althing::shim

#endif
