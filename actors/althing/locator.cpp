#include "althing/locator.hpp"

#include "althing/detail/conversions.hpp"
#include "althing/mail/destination.hpp"
#include "althing/mail/key_hash.hpp"
#include "althing/mail/payloads.hpp"
#include "althing/mail/router_inbox.hpp"
#include "althing/mail/rpc_client.hpp"
#include "althing/requests/job_checks.hpp"

#include <caf/make_actor.hpp>

namespace althing {

using namespace detail;

namespace {

/// Stands in for an actor elsewhere.
class handle : public shim::inline_actor {
public:
  handle(caf::actor_config& config, std::shared_ptr<router_inbox> inbox)
    : inline_actor(config), inbox_(std::move(inbox)) {
  }

protected:
  using response_handler = std::function<void(pb::Receipt&)>;

  /// Unless it refuses, this must lead to one call of `done`.
  virtual rejection forward(const caf::message& content, pb::Payload&& payload,
                            const response_handler& done)
    = 0;

  std::shared_ptr<router_inbox> inbox_;

private:
  void receive(caf::strong_actor_ptr sender, caf::message_id id,
               caf::message content) override {
    // These are about the handle itself, and not for the actor behind it.
    if (id.is_response() || content.match_elements<caf::exit_msg>()
        || content.match_elements<caf::down_msg>())
      return;
    response_handler done
      = [inbox = inbox_, sender = std::move(sender),
         id](pb::Receipt& response) { respond(*inbox, sender, id, response); };
    pb::Payload payload;
    auto refused = encode(inbox_->system(), content, payload);
    if (refused || (refused = forward(content, std::move(payload), done))) {
      auto response = response_with(std::move(*refused));
      done(response);
    }
  }

  static void respond(router_inbox& inbox, const caf::strong_actor_ptr& sender,
                      caf::message_id id, pb::Receipt& response) {
    auto answer = answer_in(inbox.system(), response);
    // An error would terminate a sender that has not asked for an answer.
    if (!id.is_request() && answer.match_elements<caf::error>())
      inbox.report_loss(answer.get_as<caf::error>(0));
    else if (sender && (id.is_request() || !answer.empty()))
      shim::enqueue(sender, nullptr, id.response_id(), std::move(answer));
  }
};

/// For a job or a name.
class routed_handle : public handle {
public:
  routed_handle(caf::actor_config& config, std::shared_ptr<router_inbox> inbox,
                destination_name to, route how)
    : handle(config, std::move(inbox)), how_(std::move(how)) {
    flaw_ = to.is_job ? check_job(to.text) : check_actor_name(to.text);
    if (int{how_.instance.has_value()} + int{how_.key != nullptr}
          + int{how_.to_all}
        > 1)
      flaw_ = reject::invalid_argument(
        "route", "may set only one of instance, key and to_all");
    to_ = std::make_shared<destination_name>(std::move(to));
  }

private:
  rejection forward(const caf::message& content, pb::Payload&& payload,
                    const response_handler& done) override {
    auto item = std::make_shared<pending_send>();
    if (auto refused = flaw_ ? flaw_ : address(*item, content))
      return refused;
    item->payload = std::move(payload);
    item->done = done;
    return inbox_->post(item, how_.timeout);
  }

  rejection address(pending_send& item, const caf::message& content) const {
    item.to = to_;
    item.is_patient = how_.waits;
    if (how_.instance) {
      item.receiver = pending_send::choice::given;
      item.selector = *how_.instance;
    } else if (how_.to_all) {
      item.receiver = pending_send::choice::all;
    } else if (how_.key) {
      item.receiver = pending_send::choice::hashed;
      try {
        item.selector = hash_of_key(how_.key(content));
      } catch (const std::exception& failure) {
        return reject::invalid_argument("key", std::string{"has thrown: "}
                                                 + failure.what());
      }
    }
    return std::nullopt;
  }

  std::shared_ptr<const destination_name> to_;
  route how_;
  rejection flaw_;
};

/// For an entity or a sharded actor. It fills in a copy of one request.
class shard_handle : public handle {
public:
  shard_handle(caf::actor_config& config, std::shared_ptr<router_inbox> inbox,
               pb::Request blank)
    : handle(config, std::move(inbox)), blank_(std::move(blank)) {
  }

private:
  rejection forward(const caf::message&, pb::Payload&& payload,
                    const response_handler& done) override {
    auto request = blank_;
    if (request.has_send_to_shard()) {
      *request.mutable_send_to_shard()->mutable_payload() = std::move(payload);
    } else if (payload.form() == pb::Payload::PROTOBUF) {
      auto& call = *request.mutable_entity()->mutable_call();
      call.set_message(std::move(*payload.mutable_type()));
      call.set_body(std::move(*payload.mutable_data()));
    } else {
      return reject::invalid_argument(
        "message", "to an entity must be one Protobuf message, which "
                   "ALTHING_PROTOBUF_MESSAGES lists");
    }
    inbox_->call(std::move(request), done);
    return std::nullopt;
  }

  pb::Request blank_;
};

} // namespace

caf::actor locator::make(bool is_job, std::string name, route how) const {
  if (!inbox_)
    return {};
  return make_inline_actor<routed_handle>(
    inbox_->system(), inbox_, destination_name{is_job, std::move(name)},
    std::move(how));
}

caf::actor locator::make_entity(const std::string& type, const std::string& id,
                                const ask_options& options) const {
  if (!inbox_)
    return {};
  return make_inline_actor<shard_handle>(
    inbox_->system(), inbox_,
    to_pb(call_entity_request{.type = type,
                              .id = id,
                              .idempotency_key = options.idempotency_key,
                              .options = {options.timeout}}));
}

caf::actor locator::make_sharded(const std::string& type, const std::string& id,
                                 timespan timeout) const {
  if (!inbox_)
    return {};
  auto blank = request_with({std::min<timespan>(timeout, limits::max_timeout)});
  blank.mutable_send_to_shard()->set_type(type);
  blank.mutable_send_to_shard()->set_id(id);
  return make_inline_actor<shard_handle>(inbox_->system(), inbox_,
                                         std::move(blank));
}

} // namespace althing
