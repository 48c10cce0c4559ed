// Carries applications' messages from handles to the actors behind them.

#include "althing/hosting/activation_table.hpp"
#include "althing/mail/dispatcher.hpp"
#include "althing/mail/payloads.hpp"
#include "althing/mail/router_inbox.hpp"
#include "althing/mail/rpc_shell.hpp"
#include "althing/mail/send_forms.hpp"
#include "althing/shell/spawn.hpp"

namespace althing::detail {

namespace {

/// The sender that hosted actors see, so that their answers need no type.
class answer_catcher : public shim::inline_actor {
public:
  answer_catcher(caf::actor_config& config, std::shared_ptr<router_inbox> inbox)
    : inline_actor(config), inbox_(std::move(inbox)) {
  }

private:
  void receive(caf::strong_actor_ptr, caf::message_id id,
               caf::message content) override {
    if (id.is_response())
      inbox_->post_answer(id.request_id().integer_value(), std::move(content));
  }

  std::shared_ptr<router_inbox> inbox_;
};

class router_shell : public rpc_shell<router_actor::base> {
public:
  router_shell(caf::actor_config& config, actor_setup setup,
               hosting_parts parts)
    : rpc_shell(config, std::move(setup), pb::MAIL),
      inbox_(std::move(parts.inbox)),
      activations_(std::move(parts.activations)),
      catcher_(caf::actor_cast<caf::strong_actor_ptr>(
        make_inline_actor<answer_catcher>(system(), inbox_))),
      dispatcher_(registry_, rpc_, inbox_->weight()) {
  }

  behavior_type make_behavior() override {
    return behavior_with([this](actor_ended ended) {
      ended_.insert(ended.actor);
      schedule_run();
    });
  }

private:
  /// Of the envelopes that hosted actors have not answered yet.
  static constexpr size_t max_delivered_weight = 256 * limits::mib;
  static constexpr timespan min_sweep_interval = 100ms;

  struct delivery {
    link_ptr from;
    uint64_t envelope = 0;
    uint64_t activation = 0;
    size_t weight = 0;
    instant deadline;
  };

  instant run() override {
    connect();
    auto left = inbox_->take();
    for (auto& [number, answer] : left.answers)
      on_answer(number, answer);
    for (auto& item : left.sends)
      dispatcher_.add(std::move(item));
    if (!ended_.empty() || node().now() >= sweep_at_)
      sweep();
    rpc_.tick();
    auto next = dispatcher_.run();
    return std::min({next, registry_.run(), rpc_.flush(), sweep_at_});
  }

  void stop() override {
    auto left = inbox_->close();
    for (auto& [number, answer] : left.answers)
      on_answer(number, answer);
    auto stopped = reject::with(errc::node_failed, "the node has stopped");
    for (const auto& item : left.sends)
      item->fail(stopped);
    rpc_.close();
    dispatcher_.fail_all(stopped);
    registry_.close();
    deliveries_.clear();
  }

  void on_delegated(pb::Request& request, timespan timeout,
                    delegated_answer done) override {
    auto item = request.has_send() ? send_from(*request.mutable_send())
                                   : send_from(*request.mutable_call());
    item->done = std::move(done);
    if (auto refused = inbox_->post(item, timeout))
      item->fail(std::move(*refused));
  }

  void on_envelope(const link_ptr& from, pb::Letter& envelope,
                   instant deadline) override {
    auto weight = weight_of(envelope.payload());
    caf::message content;
    if (!envelope.has_payload()) {
      rpc_.answer(from, envelope.id(),
                  response_with(reject::invalid_argument(
                    "message", "is of a kind from a newer release")));
      return;
    }
    auto refused
      = delivered_weight_ >= max_delivered_weight
          ? reject::with(errc::overloaded, "the actors of " + node().self.name()
                                             + " are too far behind")
          : decode(system(), *envelope.mutable_payload(), content);
    if (refused) {
      rpc_.answer(from, envelope.id(), response_with(std::move(*refused)));
    } else if (activations_->deliver(envelope.actor(), catcher_,
                                     caf::make_message_id(++last_delivery_),
                                     std::move(content))) {
      deliveries_.emplace_hint(
        deliveries_.end(), last_delivery_,
        delivery{from, envelope.id(), envelope.actor(), weight, deadline});
      delivered_weight_ += weight;
      sweep_at_ = std::min(sweep_at_, deadline);
    } else {
      pb::Receipt response;
      response.set_returned(true);
      rpc_.answer(from, envelope.id(), std::move(response));
    }
  }

  void on_answer(uint64_t number, caf::message& answer) {
    auto found = deliveries_.find(number);
    if (found == deliveries_.end())
      return;
    rpc_.answer(found->second.from, found->second.envelope,
                response_for(system(), answer));
    delivered_weight_ -= found->second.weight;
    deliveries_.erase(found);
  }

  /// A promise that an actor drops may never be answered.
  void sweep() {
    auto now = node().now();
    sweep_at_ = never;
    for (auto at = deliveries_.begin(); at != deliveries_.end();) {
      const auto& each = at->second;
      auto has_ended = ended_.contains(each.activation);
      if (!has_ended && now < each.deadline) {
        sweep_at_ = std::min(sweep_at_, each.deadline);
        ++at;
        continue;
      }
      if (has_ended)
        rpc_.answer(each.from, each.envelope, response_with(actor_has_ended()));
      delivered_weight_ -= each.weight;
      at = deliveries_.erase(at);
    }
    sweep_at_ = std::max(sweep_at_, now + min_sweep_interval);
    ended_.clear();
  }

  std::shared_ptr<router_inbox> inbox_;
  std::shared_ptr<activation_table> activations_;
  caf::strong_actor_ptr catcher_;
  dispatcher dispatcher_;
  absl::btree_map<uint64_t, delivery> deliveries_;
  uint64_t last_delivery_ = 0;
  size_t delivered_weight_ = 0;
  instant sweep_at_ = never;
  std::set<uint64_t> ended_;
};

} // namespace

router_actor spawn_router(caf::actor_system& system, actor_setup setup,
                          const hosting_parts& parts) {
  auto router = system.spawn<router_shell>(std::move(setup), parts);
  parts.inbox->open(router);
  return router;
}

} // namespace althing::detail
