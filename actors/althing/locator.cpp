#include "althing/locator.hpp"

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
  handle(caf::actor_config& config, std::shared_ptr<router_inbox> inbox,
         destination_name to, route how)
    : inline_actor(config), inbox_(std::move(inbox)), how_(std::move(how)) {
    flaw_ = to.is_job ? check_job(to.text) : check_actor_name(to.text);
    if (int{how_.instance.has_value()} + int{how_.key != nullptr}
          + int{how_.to_all}
        > 1)
      flaw_ = reject::invalid_argument(
        "route", "may set only one of instance, key and to_all");
    to_ = std::make_shared<destination_name>(std::move(to));
  }

private:
  void receive(caf::strong_actor_ptr sender, caf::message_id id,
               caf::message content) override {
    // These are about the handle itself, and not for the actor behind it.
    if (id.is_response() || content.match_elements<caf::exit_msg>()
        || content.match_elements<caf::down_msg>())
      return;
    auto item = std::make_shared<pending_send>();
    item->done
      = [inbox = inbox_, sender = std::move(sender),
         id](pb::Receipt& response) { respond(*inbox, sender, id, response); };
    auto refused = flaw_ ? flaw_ : address(*item, content);
    if (!refused)
      refused = encode(inbox_->system(), content, item->payload);
    if (!refused)
      refused = inbox_->post(item, how_.timeout);
    if (refused)
      item->fail(std::move(*refused));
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

  static void respond(router_inbox& inbox, const caf::strong_actor_ptr& sender,
                      caf::message_id id, pb::Receipt& response) {
    auto answer = answer_in(inbox.system(), response);
    // An error would terminate a sender that has not asked for an answer.
    if (!id.is_request() && answer.match_elements<caf::error>())
      inbox.report_loss(answer.get_as<caf::error>(0));
    else if (sender && (id.is_request() || !answer.empty()))
      shim::enqueue(sender, nullptr, id.response_id(), std::move(answer));
  }

  std::shared_ptr<router_inbox> inbox_;
  std::shared_ptr<const destination_name> to_;
  route how_;
  rejection flaw_;
};

} // namespace

caf::actor locator::make(bool is_job, std::string name, route how) const {
  if (!inbox_)
    return {};
  return make_inline_actor<handle>(inbox_->system(), inbox_,
                                   destination_name{is_job, std::move(name)},
                                   std::move(how));
}

} // namespace althing
