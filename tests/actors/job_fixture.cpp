#include "actors/job_fixture.hpp"

#include "althing/detail/job_keys.hpp"
#include "althing/shim/system.hpp"

namespace althing::testing {

namespace {

class worker : public caf::event_based_actor {
public:
  worker(caf::actor_config& config, std::shared_ptr<work_log> log, attempt* own)
    : event_based_actor(config), log_(std::move(log)), own_(*own) {
    own_.actor = address();
    set_exit_handler([this](caf::exit_msg&) {
      if (log_->linger == timespan::zero())
        quit();
      else
        after(log_->linger, [this] { quit(); });
    });
  }

  caf::behavior make_behavior() override {
    if (log_->pace != timespan::zero())
      keep_working();
    return {
      [](const detail::blocking_task& task) { task.run(); },
      [](int32_t x, int32_t y) { return x + y; },
      [](const Greeting& x) { return x; },
      [](const entry& x) { return x; },
      [this](const name_lost& x) { own_.received.push_back("lost " + x.name); },
      [this](const std::string& text) {
        own_.received.push_back(text);
        log_->received.push_back(text);
        auto promise = make_response_promise();
        obey(text, promise);
        return promise;
      },
    };
  }

  void on_exit() override {
    own_.is_live = false;
    held_.clear();
  }

private:
  void obey(const std::string& text, caf::response_promise& promise) {
    if (text == "crash") {
      quit(caf::make_error(caf::sec::runtime_error, "out of cheese"));
    } else if (text == "hold") {
      held_.push_back(promise);
    } else if (text == "fail") {
      promise.deliver(caf::make_error(caf::sec::invalid_argument, "no way"));
    } else if (text == "refuse") {
      promise.deliver(caf::make_error(errc::outdated, outdated_atom_v,
                                      outdated_details{"old", 7, 3}));
    } else if (text == "opaque") {
      promise.deliver(opaque{});
    } else if (text == "add") {
      promise.deliver(int32_t{2});
    } else {
      if (text == "work")
        work();
      promise.deliver(own_.member + "/" + std::to_string(own_.index));
    }
  }

  void work() {
    own_.metrics.counter("work").add();
    ++log_->work;
  }

  void keep_working() {
    after(log_->pace, [this] {
      if (log_->pace == timespan::zero())
        return;
      work();
      keep_working();
    });
  }

  void after(timespan delay, std::function<void()> action) {
    shim::delayed_send(this, caf::actor_cast<caf::actor>(this), delay,
                       detail::blocking_task{std::move(action)});
  }

  std::shared_ptr<work_log> log_;
  attempt& own_;
  std::vector<caf::response_promise> held_;
};

} // namespace

job_test::job_test()
  : cluster_test([](caf::actor_system_config&) {
      shim::register_local_types<caf::id_block::job_tests>();
    }) {
}

job_test::~job_test() {
  for (const auto& each : named_)
    caf::anon_send_exit(each, caf::exit_reason::kill);
  EXPECT_THAT(done->overlaps, IsEmpty());
}

job_factory job_test::worker_factory() {
  return [log = done, &clock = world](const instance_context& context) {
    for (const auto& other : log->attempts)
      if (other.is_live && other.job == context.job
          && other.index == context.index)
        log->overlaps.push_back(other.member + " and " + context.member);
    log->attempts.push_back({context.job, context.index, context.member,
                             context.config, context.fence, context.metrics,
                             clock.now()});
    return context.system.spawn<worker>(log, &log->attempts.back());
  };
}

node_options job_test::hosting(node_options options) {
  options.job_types["worker"] = worker_factory();
  return options;
}

void job_test::found_with_workers(size_t count, const node_options& base) {
  found(3, base);
  for (size_t number = 1; number <= count; ++number) {
    workers.push_back("w" + std::to_string(number));
    add_worker(workers.back(), hosting(base));
  }
}

caf::actor job_test::spawn_named(const std::string& label) {
  done->attempts.push_back({.job = {}, .member = label});
  return named_.emplace_back(
    world.system().spawn<worker>(done, &done->attempts.back()));
}

answer job_test::enrol(const std::string& node, const std::string& name,
                       const caf::actor& actor, bool group) {
  return user.ask(world.node(node).names(),
                  register_request{name, actor, group});
}

job_version job_test::submit(job_spec spec) {
  if (spec.type.empty())
    spec.type = "worker";
  return ask(leader(), put_job_request{std::move(spec)}).as<job_version>();
}

job_version job_test::run_job(const std::string& path, uint64_t instances) {
  auto stored = submit({.path = path, .instances = instances});
  await_running(path, instances);
  return stored;
}

job_info job_test::info(const std::string& path) {
  return ask(leader(), get_job_request{path}).as<job_info>();
}

void job_test::await_running(const std::string& path, size_t count) {
  for (auto end = world.now() + 30s; world.now() < end;) {
    world.run_for(20ms);
    if (auto now = info(path); now.running == count
                               && now.assignments.size() == count
                               && live(path).size() == count)
      return;
  }
  throw std::runtime_error{path + " has " + std::to_string(live(path).size())
                           + " actors, and not " + std::to_string(count)};
}

std::vector<const attempt*> job_test::live(const std::string& path) const {
  auto wanted = detail::canonical_job(path);
  std::vector<const attempt*> found;
  for (const auto& each : done->attempts)
    if (each.is_live && (path.empty() || each.job == wanted))
      found.push_back(&each);
  std::stable_sort(found.begin(), found.end(),
                   [](auto* x, auto* y) { return x->index < y->index; });
  return found;
}

std::vector<std::string> job_test::hosts(const std::string& path) const {
  std::vector<std::string> members;
  for (const auto* each : live(path))
    members.push_back(each->member);
  return members;
}

std::map<std::string, size_t> job_test::spread() const {
  std::map<std::string, size_t> counts;
  for (const auto* each : live())
    ++counts[each->member];
  return counts;
}

caf::actor job_test::handle(const std::string& node, const std::string& path,
                            route how) const {
  return world.node(node).locator().job(path, std::move(how));
}

answer_ptr job_test::begin_call(const caf::actor& to, std::string text) {
  return user.begin_as<std::string>(to, caf::make_message(std::move(text)));
}

answer job_test::call(const caf::actor& to, std::string text) {
  return user.await(begin_call(to, std::move(text)));
}

std::string job_test::reply(const caf::actor& to, std::string text) {
  return call(to, std::move(text)).as<std::string>();
}

void job_test::isolate_except(const std::string& node,
                              const std::string& spared) {
  for (const auto* group : {&voters, &workers}) {
    for (const auto& other : *group) {
      if (other != node && other != spared) {
        world.cut(node, other);
        world.cut(other, node);
      }
    }
  }
}

} // namespace althing::testing
