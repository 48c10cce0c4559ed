#include "althing/sharding/sharded_runner.hpp"

#include "althing/hosting/call_factory.hpp"
#include "althing/mail/payloads.hpp"
#include "althing/mail/router_inbox.hpp"
#include "althing/metrics/ledger.hpp"

namespace althing::detail {

namespace {

/// The sender that sharded actors see, so that their answers need no type.
class sharded_catcher : public shim::inline_actor {
public:
  sharded_catcher(caf::actor_config& config, sharding_actor owner)
    : inline_actor(config), owner_(std::move(owner)) {
  }

private:
  void receive(caf::strong_actor_ptr, caf::message_id id,
               caf::message content) override {
    if (id.is_response())
      shim::anon_send(owner_,
                      hosted_answer{id.request_id().integer_value(),
                                    response_for(home_system(), content)});
  }

  sharding_actor owner_;
};

} // namespace

std::variant<uint64_t, std::string>
sharded_runner::start(const pb::EntityType& type, const std::string& id,
                      fence right) {
  sharded_context context{
    parts_.inbox->system(),
    type.name(),
    id,
    std::move(right),
    parts_.counts->for_job(job_id{type.id()}, type.name()),
    node_.self.name(),
    actors_.facade,
    parts_.inbox->locator()};
  auto made = call_factory(factories_.at(type.name()), context);
  if (auto* failure = std::get_if<std::string>(&made))
    return std::move(*failure);
  const auto& handle = running_[++last_actor_] = std::get<caf::actor>(made);
  monitors_.add(handle, last_actor_,
                [this, actor = last_actor_](const caf::error&) {
                  running_.erase(actor);
                  on_down_(actor);
                });
  return last_actor_;
}

rejection sharded_runner::deliver(uint64_t actor, uint64_t number,
                                  pb::Payload& payload) {
  auto& system = parts_.inbox->system();
  caf::message content;
  if (auto refused = decode(system, payload, content))
    return refused;
  if (!catcher_)
    catcher_ = caf::actor_cast<caf::strong_actor_ptr>(
      make_inline_actor<sharded_catcher>(system, actors_.sharding));
  shim::enqueue(caf::actor_cast<caf::strong_actor_ptr>(running_.at(actor)),
                catcher_, caf::make_message_id(number), std::move(content));
  return std::nullopt;
}

void sharded_runner::ask_to_stop(uint64_t actor) {
  caf::anon_send_exit(running_.at(actor), caf::exit_reason::user_shutdown);
}

void sharded_runner::kill(uint64_t actor) {
  caf::anon_send_exit(running_.at(actor), caf::exit_reason::kill);
}

void sharded_runner::clear() {
  running_.clear();
  factories_.clear();
  catcher_ = nullptr;
}

} // namespace althing::detail
