#include "althing/mail/send_forms.hpp"

#include "althing/mail/key_hash.hpp"

namespace althing::detail {

pending_send_ptr send_from(pb::Call& call) {
  auto item = std::make_shared<pending_send>();
  item->to
    = std::make_shared<destination_name>(destination_name{true, call.path()});
  item->payload.set_form(pb::Payload::TEXT);
  item->payload.set_data(std::move(*call.mutable_body()));
  if (call.has_instance() || call.has_key()) {
    item->receiver = call.has_key() ? pending_send::choice::hashed
                                    : pending_send::choice::given;
    item->selector = call.has_key() ? hash_of_key(call.key()) : call.instance();
  }
  item->is_ordered = false;
  item->tells_of_unknown_job = true;
  return item;
}

pending_send_ptr send_from(pb::Send& send) {
  auto item = std::make_shared<pending_send>();
  item->to = std::make_shared<destination_name>(destination_name{
    !send.has_name(), send.has_name() ? send.name() : send.job()});
  item->payload = std::move(*send.mutable_payload());
  if (send.has_instance() || send.has_key_hash()) {
    item->receiver = send.has_key_hash() ? pending_send::choice::hashed
                                         : pending_send::choice::given;
    item->selector = send.has_key_hash() ? send.key_hash() : send.instance();
  } else if (send.has_all()) {
    item->receiver = pending_send::choice::all;
  }
  item->is_patient = send.waits();
  // An entity's requests have no order, so any instance may take each.
  item->is_ordered = item->payload.request_id().empty();
  return item;
}

pb::Send request_for(pending_send& item) {
  pb::Send send;
  if (item.to->is_job)
    send.set_job(item.to->text);
  else
    send.set_name(item.to->text);
  if (item.receiver == pending_send::choice::given)
    send.set_instance(item.selector);
  else if (item.receiver == pending_send::choice::hashed)
    send.set_key_hash(item.selector);
  else if (item.receiver == pending_send::choice::all)
    send.mutable_all();
  send.set_waits(item.is_patient);
  *send.mutable_payload() = std::move(item.payload);
  return send;
}

} // namespace althing::detail
