#include "simulation/cluster/user.hpp"

#include "althing/mail/router_inbox.hpp"

#include "history/violation.hpp"

namespace althing::simulator {

class user::address : public shim::inline_actor {
public:
  address(caf::actor_config& config, std::weak_ptr<user> owner)
    : inline_actor(config), owner_(std::move(owner)) {
  }

private:
  void receive(caf::strong_actor_ptr sender, caf::message_id id,
               caf::message content) override {
    if (auto owner = owner_.lock())
      owner->run_.guard(
        [&] { owner->receive(std::move(sender), id, content); });
  }

  std::weak_ptr<user> owner_;
};

void user::start() {
  self_ = caf::actor_cast<caf::strong_actor_ptr>(
    detail::make_inline_actor<address>(run_.world.system(), weak_from_this()));
  after(random().between(1ms, 100ms), [this] { begin(); });
}

std::string user::unfinished() const {
  return awaited_.empty() ? "" : "a request has had no answer";
}

void user::send(const caf::actor& to, caf::message request, timespan limit,
                std::function<void(const caf::message&)> then) {
  auto id = caf::make_message_id(++last_request_);
  awaited_[id.request_id().integer_value()]
    = [this, limit, sent_at = run_.now(),
       then = std::move(then)](const caf::message& answer) {
        auto took = run_.now() - sent_at;
        // Timers go by the true clock, so one that was set while the node's ran
        // fast is late, and may still be pending after that has ended.
        constexpr timespan longest_timer = 1s;
        if (took - (took + longest_timer) * disturbances::max_drift > limit
            && !run_.disturbances.has_drifted_since(sent_at - longest_timer)
            && run_.disturbances.paused_between(process_, sent_at, run_.now())
                 == 0s)
          throw checks::violation{"deadline",
                                  "{}'s request at {} had {} s, and took {} s",
                                  process_,
                                  checks::to_string(sent_at),
                                  checks::to_string(limit),
                                  checks::to_string(took)};
        then(answer);
      };
  shim::enqueue(caf::actor_cast<caf::strong_actor_ptr>(to), self_, id,
                std::move(request));
}

void user::receive(caf::strong_actor_ptr sender, caf::message_id id,
                   const caf::message& content) {
  if (!id.is_response()) {
    sender_ = std::move(sender);
    event_ = id;
    on_event(content);
    sender_ = nullptr;
    return;
  }
  auto then = awaited_.extract(id.request_id().integer_value());
  if (!then)
    throw std::runtime_error{"one answer: a request was answered twice"};
  if (const auto* error = event_in<caf::error>(content);
      error != nullptr && code_of(*error))
    run_.reached.count(*code_of(*error));
  then.mapped()(content);
}

std::function<void()> user::acknowledgement() {
  return [this, to = sender_, id = event_.response_id()] {
    shim::enqueue(to, self_, id, caf::make_message());
  };
}

void user::after(timespan delay, std::function<void()> action) {
  run_.after(delay, [weak = weak_from_this(), action = std::move(action)] {
    auto self = weak.lock();
    if (self && testing::engine::of(self->run_.world).is_paused(self->process_))
      self->after(10ms, action);
    else if (self)
      action();
  });
}

void user::rest(std::function<void()> action, int64_t factor) {
  // Bursts give the batches and races that an even load would not.
  auto span = random().one_in(2) ? random().between(1us, 2ms)
                                 : random().between(1us, 4 * run_.plan.pace);
  after(span * factor, [this, action = std::move(action)] {
    if (!run_.is_calm)
      action();
  });
}

call_options user::options() {
  return {draw_span(random(), 50ms, 5s)};
}

size_t user::open(checks::operation begun) {
  begun.client = process_;
  begun.start = run_.now();
  run_.history.operations.push_back(std::move(begun));
  return run_.history.operations.size() - 1;
}

checks::operation& user::close(size_t operation, const caf::error& error) {
  auto& ended = run_.history.operations[operation];
  auto code = code_of(error);
  ended.end = run_.now();
  ended.succeeded = code != errc::conflict;
  if (!error || code == errc::conflict || code == errc::not_found)
    ended.outcome = checks::outcome::answered;
  else if (code && code != errc::outcome_unknown)
    ended.outcome = checks::outcome::refused;
  if (error && ended.outcome != checks::outcome::answered)
    run_.trace(process_, "{}", describe(error));
  if (code)
    check_refusal(ended, *code);
  return ended;
}

void user::check_refusal(const checks::operation& refused, errc code) const {
  const auto& tenures = run_.history.tenures;
  auto is_current = [&refused](const checks::tenure& x) {
    return !x.ended && x.token == refused.fence->token
           && x.lock == refused.fence->lock;
  };
  if ((code == errc::fenced
       && std::any_of(tenures.begin(), tenures.end(), is_current))
      || (code == errc::session_expired
          && run_.reference.state().sessions.all().contains(refused.session)))
    throw checks::violation{"true errors", "{} is no true answer to {}",
                            name_of(code), to_string(refused)};
}

void user::trace(size_t operation) {
  if (run_.is_tracing())
    run_.trace("history", "{}", to_string(run_.history.operations[operation]));
}

void user::put(put_request request, callback<put_result> then) {
  request.value = new_value();
  request.options = options();
  checks::operation begun{.writes = {{request.key, request.value}},
                          .session = request.session.value_or(session{}).id,
                          .fence = request.fence};
  if (request.if_revision)
    begun.conditions
      = {txn_condition::at_revision(request.key, *request.if_revision)};
  auto kind = request.fence ? feat::fenced_write : feat::write;
  call(std::move(request), [this, kind, then = std::move(then),
                            id = open(std::move(begun))](const auto& result) {
    auto& ended = close(id, error_in(result));
    if (result) {
      ended.revision = result->revision;
      run_.reached.count(kind);
    }
    trace(id);
    then(result);
  });
}

std::string user::new_value() {
  auto value = fmt::format("v{}", ++run_.last_value);
  if (random().one_in(4))
    value += " " + std::string(random().below(run_.plan.value_bytes), '.');
  return value;
}

std::string user::any_key(const std::string& folder) {
  return fmt::format("{}/{}", folder, random().below(run_.plan.keys));
}

} // namespace althing::simulator
