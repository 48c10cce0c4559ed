#include "althing/mail/send_queue.hpp"

namespace althing::detail {

void send_queue::add(pending_send_ptr item) {
  last_sequence_ = std::max(last_sequence_, item->sequence);
  wake_(*waiting_.emplace_back(std::move(item)));
}

void send_queue::pump(const target_mirror::target& target, rpc_client& rpc,
                      instant now) {
  if (target.actor != actor_) {
    switch_at_ = std::min(switch_at_, now + hand_over_patience);
    if (window_ > 0 && now < switch_at_)
      return;
    switch_at_ = never;
    actor_ = target.actor;
    ++turn_;
    window_ = 0;
  }
  for (; !waiting_.empty() && window_ < window_weight; waiting_.pop_front()) {
    auto& item = waiting_.front();
    window_ += item->weight();
    ++unanswered_;
    pb::Letter envelope;
    envelope.set_actor(actor_);
    *envelope.mutable_payload() = item->payload;
    rpc.send(target.address, std::move(envelope), item->deadline,
             [this, item, actor = actor_, turn = turn_](pb::Receipt& response) {
               on_response(item, actor, turn, response);
             });
  }
}

void send_queue::on_response(const pending_send_ptr& item, uint64_t actor,
                             uint64_t turn, pb::Receipt& response) {
  --unanswered_;
  if (turn == turn_)
    window_ -= item->weight();
  if (response.returned() && turn == turn_) {
    refused_by_ = actor;
    waiting_.insert(std::partition_point(waiting_.begin(), waiting_.end(),
                                         [&item](const pending_send_ptr& x) {
                                           return x->sequence < item->sequence;
                                         }),
                    item);
    wake_(*item);
    return;
  }
  if (response.returned())
    response = response_with(reject::no_server_available(
      name_.text,
      "the actor had gone, and later messages have reached its successor"));
  item->done(response);
}

} // namespace althing::detail
