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
  handle(caf::actor_config& config, std::shared_ptr<post_box> box,
         destination_name to, route how)
    : inline_actor(config), box_(std::move(box)), how_(std::move(how)) {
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
    auto item = std::make_shared<parcel>();
    item->done
      = [box = box_, sender = std::move(sender), id](pb::Receipt& receipt) {
          respond(*box, sender, id, receipt);
        };
    auto refused = flaw_ ? flaw_ : address(*item, content);
    if (!refused)
      refused = encode(box_->system(), content, item->payload);
    if (!refused)
      refused = box_->post(item, how_.timeout);
    if (refused)
      item->fail(std::move(*refused));
  }

  rejection address(parcel& item, const caf::message& content) const {
    item.to = to_;
    item.is_patient = how_.waits;
    if (how_.instance) {
      item.receiver = parcel::choice::given;
      item.selector = *how_.instance;
    } else if (how_.to_all) {
      item.receiver = parcel::choice::all;
    } else if (how_.key) {
      item.receiver = parcel::choice::hashed;
      try {
        item.selector = hash_of_key(how_.key(content));
      } catch (const std::exception& failure) {
        return reject::invalid_argument("key", std::string{"has thrown: "}
                                                 + failure.what());
      }
    }
    return std::nullopt;
  }

  static void respond(post_box& box, const caf::strong_actor_ptr& sender,
                      caf::message_id id, pb::Receipt& receipt) {
    auto answer = answer_in(box.system(), receipt);
    // An error would terminate a sender that has not asked for an answer.
    if (!id.is_request() && answer.match_elements<caf::error>())
      box.report_loss(answer.get_as<caf::error>(0));
    else if (sender && (id.is_request() || !answer.empty()))
      shim::enqueue(sender, nullptr, id.response_id(), std::move(answer));
  }

  std::shared_ptr<post_box> box_;
  std::shared_ptr<const destination_name> to_;
  route how_;
  rejection flaw_;
};

} // namespace

caf::actor locator::make(bool is_job, std::string name, route how) const {
  if (!box_)
    return {};
  return make_inline_actor<handle>(box_->system(), box_,
                                   destination_name{is_job, std::move(name)},
                                   std::move(how));
}

} // namespace althing
