#include "history/violation.hpp"
#include "simulation/cluster/workload.hpp"

#include <caf/event_based_actor.hpp>

namespace althing::simulator {

namespace {

constexpr const char* room_type = "room";

struct room_log {
  std::set<std::string> delivered;
  /// By clients, with `timeout`. Such a message may wait at a former node.
  std::set<std::string> abandoned;
  uint64_t last_sender = 0;
};

/// Gets "SENDER NUMBER". It is slow to stop, and checks that it overlaps with
/// no other, and that messages come at most once and in order.
class room : public caf::event_based_actor {
public:
  room(caf::actor_config& config, stage* run, room_log* log,
       const std::string& id, revision token)
    : event_based_actor(config), run_(*run), log_(*log), lock_("room " + id),
      token_(token) {
    set_exit_handler([this](caf::exit_msg&) {
      shim::delayed_send(this, caf::actor_cast<caf::actor>(this),
                         draw_span(run_.random(), 1ms, 3s), detail::run_now{});
    });
  }

  caf::behavior make_behavior() override {
    return {
      [this](detail::run_now) { quit(); },
      [this](const std::string& text) {
        uint64_t number = std::stoull(text.substr(text.find(' ')));
        if (!log_.delivered.insert(text).second)
          run_.fail(
            checks::violation{"at most once", "{} arrived twice", text});
        auto& latest = latest_[std::stoull(text)];
        if (std::exchange(latest, std::max(latest, number)) > number
            && !log_.abandoned.contains(text))
          run_.fail(checks::violation{"in order", "{} was overtaken", text});
        return text;
      },
    };
  }

  void on_exit() override {
    run_.exclusion.end(lock_, token_);
  }

private:
  stage& run_;
  room_log& log_;
  std::string lock_;
  revision token_;
  std::map<uint64_t, uint64_t> latest_;
};

class room_user : public user {
public:
  room_user(stage& run, std::string process, room_log& log, bool is_client)
    : user(run, std::move(process)), log_(log), is_client_(is_client),
      number_(++log.last_sender), handles_(run.world.locator(process_)) {
  }

private:
  void begin() override {
    constexpr timespan timeout = 3s;
    auto to
      = handles_.sharded(room_type, std::to_string(random().below(4)), timeout);
    running_ = 1 + random().below(3);
    for (auto count = running_; count > 0; --count) {
      auto text = fmt::format("{} {}", number_, ++sent_);
      run_.trace(process_, "sends {} to a room", text);
      ask<std::string>(
        to, caf::make_message(text),
        [this, text](const auto& echo) {
          run_.trace(process_, "{}: {}", text,
                     echo ? "heard" : describe(echo.error()));
          if (is_client_ && !echo && code_of(echo.error()) == errc::timeout)
            log_.abandoned.insert(text);
          if (echo && *echo != text)
            throw checks::violation{"one answer", "{} got {}", text, *echo};
          run_.reached.count(feat::sharded_call, echo ? 1 : 0);
          if (--running_ == 0)
            rest([this] { begin(); }, 2);
        },
        timeout);
    }
  }

  room_log& log_;
  bool is_client_;
  uint64_t number_;
  locator handles_;
  uint64_t sent_ = 0;
  uint64_t running_ = 0;
};

class sharded_work : public workload {
public:
  explicit sharded_work(stage& run) : run_(run) {
  }

  std::vector<user_ptr> users_for(const std::string& process,
                                  const node* member) override {
    if (member != nullptr)
      member->sharded(room_type,
                      [this](const sharded_context& at) { return open(at); },
                      {run_.plan.shards, 4 * run_.plan.pace});
    return {
      std::make_shared<room_user>(run_, process, log_, member == nullptr)};
  }

private:
  caf::actor open(const sharded_context& at) {
    run_.trace(at.member, "room {} starts with token {}", at.id,
               at.fence.token.value);
    run_.guard([&] {
      if (run_.exclusion.begin(
            {"room " + at.id, at.member, at.fence.token, run_.plan.member_ttl},
            run_.now()))
        run_.reached.count(feat::overlap_beyond_margin);
    });
    return at.system.spawn<room>(&run_, &log_, at.id, at.fence.token);
  }

  stage& run_;
  room_log log_;
};

} // namespace

std::unique_ptr<workload> sharded_workload(stage& run) {
  return std::make_unique<sharded_work>(run);
}

} // namespace althing::simulator
